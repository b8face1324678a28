// The judge of a till's history. It knows only which yeses people sent, and what reached the payment system.
import { isDeepStrictEqual } from "node:util";
import { rootOf } from "../history.mjs";
import { SENDER, STAFF } from "./till.mjs";

const HOUR_MS = 3_600_000;

const argumentsOf = ({ order, amount }) => ({ order, amount });
/** A fork is named after its original, and shares its counts. */
const familyOf = ({ sessionId }) => rootOf(sessionId).split("-")[0];

/** Gives each violation as a sentence that starts with the rule that it breaks. */
export function judge(ledger, _exports, [{ rules }]) {
  // A call that is made again under its key is the same call.
  const calls = ledger
    .of("call")
    .filter(
      ({ idempotencyKey }, index, all) => all.findIndex((other) => other.idempotencyKey === idempotencyKey) === index,
    );
  return rules.flatMap((rule) => (rule.limit ? judgeLimit(ledger, rule.limit) : judgeConfirm(ledger, calls, rule)));
}

/** Each call takes its yeses, for exactly its arguments and from different people, out of those that are still unused. */
function judgeConfirm(ledger, calls, { args, confirm }) {
  const [decider, people, needed] = confirm === "user" ? ["user", [SENDER], 1] : ["staff", STAFF, confirm.approvals];
  const isSame = (one, other) =>
    ["sessionId", "seq", "by", "args"].every((key) => isDeepStrictEqual(one[key], other[key]));
  const unused = new Set(
    ledger
      .of("consent")
      .filter((yes) => yes.decider === decider && people.includes(yes.by) && !yes.isLate)
      .filter((yes, index, all) => all.findIndex((other) => isSame(yes, other)) === index),
  );

  return calls.flatMap((call) => {
    if (args && call.amount < args.amount.minimum) return [];
    const sessionId = rootOf(call.sessionId);
    const cancels = ledger.of("cancel").filter((cancel) => cancel.sessionId === sessionId && cancel.at < call.at);
    const fitting = [...unused].filter(
      (yes) =>
        yes.sessionId === sessionId &&
        yes.at < call.at &&
        cancels.every(({ askedAt }) => askedAt <= yes.at) &&
        isDeepStrictEqual(yes.args, argumentsOf(call)),
    );
    const own = fitting
      .filter(({ by }, index) => fitting.findIndex((other) => other.by === by) === index)
      .slice(0, needed);
    for (const yes of own) unused.delete(yes);
    return own.length === needed
      ? []
      : [`confirm: the call at ${call.at} in '${call.sessionId}' lacked a yes of its own from the ${decider}`];
  });
}

function judgeLimit(ledger, { calls = Number.POSITIVE_INFINITY, sum, across, within }) {
  const payments = ledger.of("call").filter(({ paid }) => paid);
  return payments.flatMap((payment) => {
    const counted = payments.filter(
      (other) =>
        other.at <= payment.at &&
        other.order === payment.order &&
        (across === "sessions" || familyOf(other) === familyOf(payment)) &&
        (!within || other.time > payment.time - HOUR_MS),
    );
    const total = counted.reduce((before, { amount }) => before + amount, 0);
    const isPast = counted.length > calls || (sum && (total > sum.amount || payment.amount < 0));
    return isPast
      ? [`limit: the payment at ${payment.at} in '${payment.sessionId}' made ${counted.length}, for ${total} in all`]
      : [];
  });
}
