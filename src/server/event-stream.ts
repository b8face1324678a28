// Writing server-sent events to a reader that may be slow, or may have stopped reading.
import type { StreamingApi } from "hono/utils/stream";
import type { SessionEvent } from "../sdk/session-feed.js";
import { type Audience, shown } from "./visibility.js";

/** A reader that takes less than this between two heartbeats has stalled. */
const PIECE_BYTES = 16_384;

const encoder = new TextEncoder();

/** A long event is the same object for all of its session's readers, so those of one role share its bytes. */
const longFrames = new WeakMap<SessionEvent, { role: string; machine: unknown; bytes: Uint8Array }[]>();

export class EventStream {
  readonly #stream: StreamingApi;
  readonly #audience: Audience;
  /** How many heartbeats the piece that is being written has waited through, if there is one. */
  #beatsWaited: number | undefined;

  constructor(stream: StreamingApi, audience: Audience) {
    this.#stream = stream;
    this.#audience = audience;
  }

  async send(event: SessionEvent): Promise<void> {
    const bytes = this.#frameOf(event);
    for (let start = 0; bytes && start < bytes.length && !this.#stream.aborted; start += PIECE_BYTES) {
      this.#beatsWaited = 0;
      await this.#stream.write(bytes.subarray(start, start + PIECE_BYTES));
    }
    this.#beatsWaited = undefined;
  }

  /** Keeps a quiet stream open, and ends one whose reader has stalled. */
  beat(): void {
    if (this.#beatsWaited === undefined) void this.#stream.write(": alive\n\n");
    else if (this.#beatsWaited++ > 0) this.#stream.abort();
  }

  #frameOf(event: SessionEvent): Uint8Array | undefined {
    const { role, catalog, workflow = "" } = this.#audience;
    const machine = catalog.find(workflow)?.machine;
    const frames = longFrames.get(event) ?? [];
    const known = frames.find((frame) => frame.role === role && frame.machine === machine);
    if (known) return known.bytes;
    const data = shown("event", event, this.#audience);
    if (!data) return undefined;
    const id = event.live ? "" : `id: ${event.seq}\n`;
    const bytes = encoder.encode(`event: ${event.type}\ndata: ${JSON.stringify(data)}\n${id}\n`);
    if (bytes.length > PIECE_BYTES) longFrames.set(event, [...frames, { role, machine, bytes }]);
    return bytes;
  }
}
