import { messageOf } from "../../base/errors.js";
import { ModelError } from "../../model/errors.js";
import { agentRequest } from "../../prompt/request.js";
import { isForUser, promptFor } from "../../session/confirmation.js";
import { end } from "../../session/moves.js";
import type { Pending } from "../../session/park.js";
import type { Entry } from "../../session/records.js";
import { promptsOf } from "../calls/offer.js";
import type { Turn } from "../turn.js";
import { copyMountedEvidence } from "./evidence.js";
import { callModel } from "./model-call.js";
import { summarise } from "./summarise.js";

/** Parks the session, after the one reply-only call if it is owed. That call's text is kept and its calls never run. */
export async function park(turn: Turn, pending: Pending, speak: boolean): Promise<Entry[]> {
  const { host, session } = turn;
  const parked = { ...end({ kind: "parked", pending }), mounted: await copyMountedEvidence(turn, pending) };
  if (isForUser(pending) && !session.parent && !session.pending) {
    return [{ type: "said", text: promptFor(pending, turn.machine.settings.confirm), asks: true }, parked];
  }
  if (!speak) return [parked];

  const silently = (why: string): Entry[] => {
    host.emit(session, { type: "warning", message: `The session is parked, but nothing was said. ${why}` });
    return [parked];
  };
  // A person who has asked something is owed an answer or an error. A handoff is a courtesy, and the park stands without it.
  const asked = session.turn.disposition === "reply";
  try {
    const request = agentRequest(promptsOf(host, turn.definition, session), session, pending);
    const { text, cut, opaque } = await callModel(turn, "reply", request);
    if (!cut && text.trim() !== "") return [{ type: "answer", by: "reply", text, opaque }, parked];
    return silently(`The model's answer was ${cut ? "cut off" : "empty"}.`);
  } catch (error) {
    turn.signal.throwIfAborted();
    if (!asked) return silently(messageOf(error));
    if (error instanceof ModelError && error.fault === "overflow") return [await summarise(turn, error)];
    throw error;
  }
}
