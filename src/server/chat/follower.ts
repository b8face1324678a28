// Follows a session for one chat request: silently up to the answer that the client wants, and then as a stream.
import type { UIMessageChunk } from "ai";
import { onAbort } from "../../base/abort.js";
import { messageOf } from "../../base/errors.js";
import type { Identity } from "../../sdk/server-options.js";
import type { SessionEvent } from "../../sdk/session-events.js";
import type { Services } from "../route.js";
import { Conversation } from "./conversation.js";

/** Often enough for proxies that drop a silent connection. */
const KEEP_ALIVE_MS = 15_000;
const INTERRUPTED = "The answer was interrupted. Load the chat again to see where it stands.";
const FAILED = "That could not be completed.";

export interface Chat {
  identity: Identity;
  workflow: string;
  sessionId: string;
}

export class Follower {
  readonly conversation: Conversation;
  readonly #events: AsyncIterator<SessionEvent>;
  readonly #stopped = new AbortController();
  readonly #report: (error: unknown) => void;
  /** The chunks of the last event that was read. */
  #found: UIMessageChunk[] = [];

  constructor({ runtime, catalog, users, draining, report }: Services, chat: Chat, clientGone: AbortSignal, after = 0) {
    const { identity, workflow, sessionId } = chat;
    const { signal } = this.#stopped;
    const release = users.openStream(identity);
    this.conversation = new Conversation({ catalog, workflow });
    this.#events = runtime.sessions.events(sessionId, { after, follow: true, signal })[Symbol.asyncIterator]();
    this.#report = (error) => {
      if (!draining.aborted) report(`The chat stream of session '${sessionId}' broke. ${messageOf(error)}`);
    };
    onAbort(signal, release);
    onAbort(signal, () => void this.#events.return?.().catch(this.#report));
    onAbort(
      signal,
      onAbort(clientGone, () => this.stop()),
    );
  }

  /** The turn goes on. */
  stop(): void {
    this.#stopped.abort();
  }

  /** Listens from the moment that it is called. Says whether it found the event before it was stopped. */
  async skipTo(isFound: (event: SessionEvent, chunks: UIMessageChunk[]) => boolean): Promise<boolean> {
    try {
      for (let next = await this.#events.next(); !next.done; next = await this.#events.next()) {
        this.#found = this.conversation.apply(next.value);
        if (isFound(next.value, this.#found)) return true;
      }
    } catch (error) {
      this.#report(error);
    }
    this.stop();
    return false;
  }

  /**
   * The rest of the turn. With `goesOn`, the client has the start of the answer, in which it has answered an approval.
   * For a turn that is still in line, the stream is silent until `opened` says whether it began.
   */
  async respond({ goesOn, opened }: { goesOn?: boolean; opened?: Promise<boolean> } = {}): Promise<Response> {
    const { createUIMessageStreamResponse } = await import("ai");
    const { conversation } = this;
    let isCancelled = false;
    // A chunk for a call in an earlier message would be an error to the client.
    const belongs = (chunk: UIMessageChunk): boolean =>
      goesOn ||
      !("toolCallId" in chunk) ||
      conversation.answer.parts.some((part) => Object(part).toolCallId === chunk.toolCallId);

    const pump = async (stream: ReadableStreamDefaultController<UIMessageChunk>): Promise<void> => {
      const send = (chunks: UIMessageChunk[]): void => {
        for (const chunk of chunks) if (!isCancelled && belongs(chunk)) stream.enqueue(chunk);
      };
      const hasBegun = (await opened) ?? true;
      if (hasBegun) await this.#sendAnswer(send, goesOn);
      this.stop();
      send(hasBegun ? closingOf(conversation) : [{ type: "error", errorText: INTERRUPTED }]);
      if (!isCancelled) stream.close();
    };

    const stream = new ReadableStream<UIMessageChunk>({
      start: (controller) => void pump(controller),
      cancel: () => {
        isCancelled = true;
        this.stop();
      },
    });
    return createUIMessageStreamResponse({ stream, keepAliveMs: KEEP_ALIVE_MS });
  }

  async #sendAnswer(send: (chunks: UIMessageChunk[]) => void, goesOn = false): Promise<void> {
    const { conversation } = this;
    send(
      goesOn
        ? [{ type: "start" }, ...this.#found]
        : [{ type: "start", messageId: conversation.answer.id }, ...conversation.replay()],
    );
    if (conversation.status !== "running") return;
    await this.skipTo((_, chunks) => {
      send(chunks);
      return conversation.status !== "running";
    });
  }
}

function closingOf({ status }: Conversation): UIMessageChunk[] {
  if (status === "running") return [{ type: "error", errorText: INTERRUPTED }];
  const hasFailed = status === "failed" || status === "rejected";
  const finish: UIMessageChunk = {
    type: "finish",
    finishReason: hasFailed ? "error" : "stop",
    messageMetadata: { status },
  };
  return hasFailed ? [finish, { type: "error", errorText: FAILED }] : [finish];
}
