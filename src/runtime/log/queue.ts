// Inputs that are stored and have not been taken yet, and the sessions that so far exist only as one.
import { createHash } from "node:crypto";
import { canStart, type Input } from "../../session/input.js";
import { end, STEP } from "../../session/moves.js";
import type { Ending } from "../../session/records.js";
import { exists } from "../../session/session.js";
import type { Definition } from "../../spec/machine.js";
import type { QueuedFiring } from "../../store/port.js";
import { type Host, newUid } from "../host.js";
import type { Journal } from "./journal.js";

export interface QueuedInput extends Input {
  id: string;
  sentAt: number;
  /** For a decision, the hash of the definition that took it. */
  acceptedUnder?: string;
}

/** The stored form. */
type Body = Omit<QueuedInput, "id" | "sessionId" | "content" | "blobs" | "sentAt"> & {
  input: Input["content"];
  queuedAt: number;
};

/** An input with a key is stored once, however often it is sent. */
export async function queueInput(host: Host, input: Input, acceptedUnder?: Definition): Promise<void> {
  const { sessionId, content, blobs = [], context, sentAt = host.now(), ...rest } = input;
  const keyed = (key: string): string =>
    createHash("sha256")
      .update(JSON.stringify([sessionId, key]))
      .digest("hex");
  const snapshot = acceptedUnder?.snapshot;
  const body: Body = {
    ...rest,
    input: content,
    context: context && { id: context.id },
    queuedAt: sentAt,
    acceptedUnder: snapshot?.hash,
  };
  const id = rest.key === undefined ? newUid() : keyed(rest.key);
  const firing = { id, sessionId, body, workflow: rest.workflow, sender: rest.principal };
  if (context) await host.contexts.keep(sessionId, context);
  await host.store.enqueue(firing, snapshot ? [...blobs, snapshot] : blobs);
}

/** Ask before reading the session: one commit takes the input and opens its turn, so it cannot then be missed. */
export async function nextQueued({ store }: Pick<Host, "store">, id: string): Promise<QueuedInput | undefined> {
  const queued = await store.nextQueued(id);
  return queued && inputOf(queued);
}

export async function allQueued({ store }: Pick<Host, "store">, id: string): Promise<QueuedInput[]> {
  return (await store.queued(id)).map(inputOf);
}

/** What was in line when the session was claimed, oldest first. */
export function queuedInputs({ claim }: Journal): QueuedInput[] {
  return claim.queued.map(inputOf);
}

function inputOf({ id, sessionId, body }: QueuedFiring): QueuedInput {
  const { input, queuedAt, ...rest } = body as Body;
  return { ...rest, id, sessionId, content: input, sentAt: queuedAt };
}

/** Its sender has long been answered, so the refusal goes into the timeline, and to whoever reads the warnings. */
export async function refuseQueued(journal: Journal, input: QueuedInput, reason: string): Promise<void> {
  const { host, session } = journal;
  if (exists(session)) journal.record([{ type: "refused", reason, key: input.key }, STEP]);
  else if (canStart(input)) endUnstarted(journal, input, { kind: "rejected", reason });
  host.emit(session, { type: "warning", message: `A queued ${input.content.type} was refused. ${reason}` });
  journal.dequeue(input.id);
  await journal.flush();
  if (input.context) await host.contexts.forget(input.context.id);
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
