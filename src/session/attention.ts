// What a list needs of a session: why someone should look at it, and the texts by which it can be found.
import type { Attention } from "../store/port.js";
import { unsettledCalls } from "./effects.js";
import type { Session } from "./session.js";

const SHORT_TEXT_CHARS = 200;
const MOST_TEXTS = 50;

/** A call that may have had an effect comes first, since it outlasts whatever ended the turn. */
export function attentionOf(session: Session): Attention | undefined {
  const { ending, deferred } = session.turn;
  if (unsettledCalls(session).length > 0) return { reason: "outcome-unknown" };
  if (deferred) return { reason: "retrying" };
  if (ending?.kind === "rejected") return { reason: "rejected" };
  if (ending?.kind !== "failed") return undefined;
  if (ending.code !== "turn-cancelled") return { reason: "failed" };
  return { reason: "cancelled", ...(ending.by !== undefined && { by: ending.by }) };
}

/** The id, the start of the title, and the variables that hold a number or a short text. */
export function textsOf({ id, variables }: Session): string[] {
  const title = variables.get("title")?.value;
  const texts = new Set([id, ...(typeof title === "string" ? [title.slice(0, SHORT_TEXT_CHARS)] : [])]);
  for (const [name, { value }] of variables) {
    const isShort = typeof value === "number" || (typeof value === "string" && value.length <= SHORT_TEXT_CHARS);
    if (isShort && name !== "trigger" && texts.size < MOST_TEXTS) texts.add(String(value));
  }
  return [...texts];
}
