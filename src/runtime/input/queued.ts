// Inputs that are stored and have not been taken yet, and the sessions that so far exist only as one.
import { end } from "../../session/moves.js";
import type { Ending } from "../../session/records.js";
import type { Host } from "../host.js";
import type { Journal } from "../log/journal.js";
import { STEP } from "../loop/loop.js";
import { type Envelope, newUid } from "./open-turn.js";

export interface QueuedEnvelope extends Envelope {
  queuedAt: number;
}

/** Ask before reading the session: one commit takes the input and opens its turn, so it cannot then be missed. */
export async function nextQueued({ store }: Pick<Host, "store">, id: string): Promise<QueuedEnvelope | undefined> {
  return (await store.nextQueued(id))?.body as QueuedEnvelope | undefined;
}

export function canStart({ input }: Envelope): boolean {
  return input.type === "firing" && input.trigger !== undefined;
}

/** Its sender was given the session's id, so a start that will never run still leaves a session, in no state. */
export function endUnstarted(journal: Journal, { workflow, principal, key }: Envelope, ending: Ending): void {
  journal.record([
    { type: "created", uid: newUid(), workflow, principal },
    { type: "turn", disposition: "turn", definition: "", key },
    end(ending),
    STEP,
  ]);
}
