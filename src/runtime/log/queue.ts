// Inputs that are stored and have not been taken yet, and the sessions that so far exist only as one.
import { createHash } from "node:crypto";
import type { Input } from "../../session/input.js";
import { end, STEP } from "../../session/moves.js";
import type { Ending } from "../../session/records.js";
import type { QueuedFiring } from "../../store/port.js";
import { type Host, newUid } from "../host.js";
import type { Journal } from "./journal.js";

export type QueuedInput = Input & { id: string; queuedAt: number };

/** The stored form, which has the content under `input`. */
type Body = Omit<QueuedInput, "id" | "sessionId" | "content" | "blobs"> & { input: Input["content"] };

/** An input with a key is stored once, however often it is sent. */
export async function queueInput(host: Host, { sessionId, content, blobs = [], ...rest }: Input): Promise<void> {
  const keyed = (key: string): string =>
    createHash("sha256")
      .update(JSON.stringify([sessionId, key]))
      .digest("hex");
  const body: Body = { ...rest, input: content, queuedAt: host.now() };
  await host.store.enqueue({ id: rest.key === undefined ? newUid() : keyed(rest.key), sessionId, body }, blobs);
}

/** Ask before reading the session: one commit takes the input and opens its turn, so it cannot then be missed. */
export async function nextQueued({ store }: Pick<Host, "store">, id: string): Promise<QueuedInput | undefined> {
  const queued = await store.nextQueued(id);
  return queued && inputOf(queued);
}

/** What was in line when the session was claimed, oldest first. */
export function queuedInputs({ claim }: Journal): QueuedInput[] {
  return claim.queued.map(inputOf);
}

function inputOf({ id, sessionId, body }: QueuedFiring): QueuedInput {
  const { input, ...rest } = body as Body;
  return { ...rest, id, sessionId, content: input };
}

/** Its sender was given the session's id, so a start that will never run still leaves a session, in no state. */
export function endUnstarted(journal: Journal, { workflow, principal, key }: Input, ending: Ending): void {
  journal.record([
    { type: "created", uid: newUid(), workflow, principal },
    { type: "turn", disposition: "turn", definition: "", key },
    end(ending),
    STEP,
  ]);
}
