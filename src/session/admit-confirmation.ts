// What an answer to a confirmation writes. `admitInput` has held it to the park's seq and deadline.
import { type ArchmaxError, InvalidInputError } from "../base/errors.js";
import { quoted } from "../base/text.js";
import { sameJson } from "../policy/variables.js";
import type { Machine } from "../spec/machine.js";
import { askedCall, unclearedCalls } from "./confirmation.js";
import { mayDecide, SENDER } from "./deciders.js";
import { InvalidDecisionTargetError, SessionConflictError, UnauthorizedDeciderError } from "./errors.js";
import type { DecisionInput } from "./input.js";
import { note, sentence } from "./moves.js";
import { editedConfirm, type PendingDecision, parkUnder } from "./park.js";
import type { ConfirmationEntry, Entry } from "./records.js";
import type { Session } from "./session.js";

/** The decision is judged as `machine` has the rule, so that an edit of its approvers strands no call. */
export function decideCall(
  session: Session,
  machine: Machine,
  parked: PendingDecision,
  decision: DecisionInput,
): Entry[] | ArchmaxError {
  const entries = judged(session, parkUnder(machine, parked) as PendingDecision, decision);
  const asking = askedCall(session)?.confirmation?.asking;
  if (!Array.isArray(entries) || asking?.confirm.decider !== "staff") return entries;
  const confirm = editedConfirm(machine, { ...parked, approvers: asking.confirm.by });
  if (!confirm) return entries;
  const { id, args, summary, rule } = asking;
  return [{ type: "ask", id, args, summary, confirm, rule }, ...entries];
}

function judged(session: Session, pending: PendingDecision, decision: DecisionInput): Entry[] | ArchmaxError {
  const { target, by } = decision;
  const args = sameJson(decision.args, pending.call?.args) ? undefined : decision.args;
  const error = refusalOf(session, pending, { ...decision, args });
  if (error) return error;
  const comment = decision.comment?.trim() ? decision.comment : undefined;
  if (target === "reject") return answer(session, { answer: "declined", by, comment });

  const approved = answer(session, { answer: "approved", by, comment, args });
  if (!args && !comment) return approved;
  const changed = args ? `, with other arguments: ${JSON.stringify(args)}` : "";
  const remark = comment ? ` Their comment: ${sentence(comment)}` : "";
  const who = pending.decider === "user" ? "The user" : by;
  return [...approved, note("decision", `${who} approved the call of ${pending.call?.tool}${changed}.${remark}`)];
}

function refusalOf(session: Session, pending: PendingDecision, decision: DecisionInput): ArchmaxError | undefined {
  const { target, by, args } = decision;
  const { approvers, approvals, decider } = pending;
  const subject = `the call of '${pending.call?.tool}'`;
  if (target !== "approve" && target !== "reject") {
    return new InvalidDecisionTargetError(
      `There is no choice '${target}' for ${subject}. Choose 'approve' or 'reject'.`,
    );
  }
  const isAllowed = mayDecide(pending, decision, session.principal);
  if (decider === "user" && !isAllowed) {
    const remedy = `They answer with a message, or a host passes their answer on with --by '${SENDER}' (\`by\` in the SDK)`;
    return new UnauthorizedDeciderError(`Only the session's own sender may confirm ${subject}. ${remedy}.`);
  }
  if (decider === "staff" && (!isAllowed || by === undefined || by === SENDER)) {
    const problem = by === undefined ? "Say who decides with --by (`by` in the SDK)" : `'${by}' may not`;
    return new UnauthorizedDeciderError(
      `Only ${quoted(approvers)} may decide ${subject}, and never the session's own sender. ${problem}.`,
    );
  }
  if (args && (decider === "user" || target === "reject")) {
    return new InvalidInputError("Only an approval by staff can give other arguments. Leave 'args' out.");
  }
  if (target === "approve" && !args && approvals?.by.includes(by ?? "")) {
    return new SessionConflictError(`'${by}' has approved ${subject} already. It now needs someone else.`);
  }
  return undefined;
}

export function expireCall(session: Session): Entry[] {
  return answer(session, { answer: "expired" });
}

/** The calls that wait their turn go too, so that the agent reads the message before anything more is asked. */
export function withdrawCalls(session: Session): Entry[] {
  return unclearedCalls(session).map(({ entry: { id } }) => ({ type: "confirmation", id, answer: "withdrawn" }));
}

function answer(session: Session, given: Omit<ConfirmationEntry, "type" | "id">): Entry[] {
  const call = askedCall(session);
  return call ? [{ type: "confirmation", id: call.entry.id, ...given }] : [];
}
