// What a call counts for under the limits that cover it. It needs no session, and the store is given only hashes.
import { createHash } from "node:crypto";
import { refuse } from "../../policy/areas.js";
import type { Refusal } from "../../policy/scope.js";
import { describeLimit } from "../../spec/describe-rule.js";
import type { Limit, Rule } from "../../spec/machine.js";
import { valueAt } from "../../spec/references.js";
import type { Ceiling, Tally } from "../../store/port.js";

/** Amounts are added up exactly, in units of this many decimal places. */
const DECIMALS = 12;
/** More than any amounts add up to. */
const ENDLESS = "9".repeat(400);

export interface CountedCall {
  tool: string;
  args: Record<string, unknown>;
  /** A call that is made again under the same key counts once. */
  idempotencyKey: string;
  /** What a session shares with its children and forks. */
  family: string;
  at: number;
}

export interface Limited {
  tally: Tally;
  /** For each of the tally's ceilings, what the caller is told when it would be passed. */
  refusals: Refusal[];
}

/** What a limit's counters go by, where edits may have made that something other than the rule's filter. */
export type CounterNames = (rule: Rule, limit: Limit, tool: string, measure: string) => string[] | undefined;

/** A rule that covers a call, with the workflow that declares it. */
export interface CoveringRule {
  workflow: string;
  rule: Rule;
  names?: CounterNames;
}

export function tallyOf(rules: readonly CoveringRule[], call: CountedCall): Limited | Refusal {
  const ceilings: Ceiling[] = [];
  const refusals: Refusal[] = [];
  for (const covering of rules) {
    const { limit } = covering.rule;
    if (!limit) continue;
    const own = ceilingsOf(covering, limit, call);
    if ("rule" in own) return own;
    const reason = `this call would pass the limit of ${describeLimit(limit)}; do not try it another way`;
    ceilings.push(...own);
    refusals.push(...own.map(() => refuse("rule.limit", reason)));
  }
  return { tally: { call: hashOf(call.idempotencyKey), at: call.at, ceilings }, refusals };
}

function ceilingsOf({ workflow, rule, names }: CoveringRule, limit: Limit, call: CountedCall): Ceiling[] | Refusal {
  const per = limit.per.toSorted().map((name) => [name, valueAt(call.args, [name]) ?? undefined] as const);
  const [missing] = per.find(([, value]) => value === undefined) ?? [];
  if (missing !== undefined) return refuse("rule.limit", `a limit counts these calls by '${missing}'; give it`);

  const measures = limit.calls === undefined ? [] : [{ name: "", amount: 1, most: limit.calls }];
  for (const [name, most] of Object.entries(limit.sum)) {
    const amount = valueAt(call.args, [name]);
    if (typeof amount !== "number" || !Number.isFinite(amount) || amount < 0) {
      return refuse("rule.limit", `a limit adds up '${name}', so it must be a number, and not negative`);
    }
    measures.push({ name, amount, most });
  }

  // A counter's name leaves out the rule's place, figures, window and other tools, so that editing those resets nothing.
  const values = per.map(([name, value]) => [name, sortedJson(value, foldText)]);
  const filter = filterOf(rule);
  return measures.flatMap(({ name, amount, most }) => {
    const ceilingAcross = (across: Limit["across"]): Ceiling => {
      const countersOf = (tool: string): string[] =>
        (names?.(rule, limit, tool, name) ?? [filter]).map((each) =>
          hashOf(JSON.stringify([[workflow, across === "session" && call.family, each], values, name, tool])),
        );
      const [counter = ""] = countersOf(call.tool);
      if (across !== limit.across) return { counter, counters: [counter], amount: unitsOf(amount), most: ENDLESS };
      return {
        counter,
        counters: rule.tools.flatMap(countersOf),
        amount: unitsOf(amount),
        most: unitsOf(most),
        ...(limit.withinMs !== undefined && { since: call.at - limit.withinMs }),
      };
    };
    // The other count is kept for the day that `across` is edited, unless every session would then queue for one counter.
    const isApart = limit.across === "session" && per.length === 0;
    return [ceilingAcross("session"), ...(isApart ? [] : [ceilingAcross("sessions")])];
  });
}

export function filterOf({ args = {}, bounds = {} }: Rule): string {
  return sortedJson([args, bounds]);
}

/** A tool may take ` w1`, `W1` and `w1` for one order, so a limit does too. */
function foldText(text: string): string {
  return text.normalize("NFKC").trim().toLowerCase();
}

/** The same text whatever the order of keys and elements, and whether or not a number is in quotes. */
function sortedJson(value: unknown, fold = (text: string): string => text): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(fold(String(value)));
  const members = Object.entries(value).map(
    ([key, member]) => `${Array.isArray(value) ? "" : JSON.stringify(key)}:${sortedJson(member, fold)}`,
  );
  return `{${members.sort().join()}}`;
}

/** From the number's shortest decimal form, so that 0.1 and 0.2 make 0.3. Further places round up. */
function unitsOf(amount: number): string {
  const [mantissa = "", exponent] = amount.toExponential().split("e");
  const digits = mantissa.replace(".", "");
  const shift = DECIMALS + Number(exponent) - (digits.length - 1);
  const scale = 10n ** BigInt(Math.abs(shift));
  return String(shift >= 0 ? BigInt(digits) * scale : (BigInt(digits) + scale - 1n) / scale);
}

/** The name that the store knows a counter, or a call's idempotency key, by. */
export function hashOf(text: string): string {
  return createHash("sha256").update(text).digest().toString("base64url", 0, 16);
}
