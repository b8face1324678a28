// Rules and guards in words, for a model and for people.
import { quoted } from "../base/text.js";
import { formatDuration } from "./duration.js";
import type { Bounds, Confirm, Limit, Narrowing, Rule } from "./machine.js";

/** What an entry or a rule asks of a call's arguments, with references as they are written. Empty if nothing. */
export function describeNarrowing({ args = {}, bounds = {}, paths }: Narrowing): string {
  const matched = Object.entries(args);
  if (paths) matched.push(["paths", paths]);
  const either = (globs: string[]): string => globs.map((glob) => `\`${glob}\``).join(" or ") || "nothing";
  return [
    ...matched.map(([name, globs]) => `${name} matching ${either(globs)}`),
    ...Object.entries(bounds).map(([name, range]) => `${name} ${describeBounds(range)}`),
  ].join(" and ");
}

function describeBounds({ minimum, maximum }: Bounds): string {
  if (maximum === undefined) return `at least ${minimum}`;
  return minimum === undefined ? `at most ${maximum}` : `from ${minimum} to ${maximum}`;
}

/** A rule as a sentence, without its full stop. */
export function describeRule(rule: Rule): string {
  return `${quoted(rule.tools)} ${describeDemands(rule)}`;
}

/** The same without its subject. */
export function describeDemands(rule: Rule): string {
  const { check, limit, confirm } = rule;
  const demands = [
    ...(check ? [`checked by ${check}`] : []),
    ...(limit ? [`limited to ${describeLimit(limit)}`] : []),
    ...(confirm ? [describeConfirm(confirm)] : []),
  ];
  const narrowing = describeNarrowing(rule);
  return `${narrowing && `with ${narrowing} `}${rule.tools.length > 1 ? "are" : "is"} ${demands.join("; ")}`;
}

export function describeLimit({ calls, sum, per, across, withinMs }: Limit): string {
  const totals = Object.entries(sum).map(([name, total]) => `a total ${name} of ${total}`);
  return [
    [...(calls === undefined ? [] : [`${calls} ${calls === 1 ? "call" : "calls"}`]), ...totals].join(" and "),
    ...(per.length > 0 ? [`for each ${per.join(" and ")}`] : []),
    across === "sessions" ? "across all sessions" : "in a session",
    ...(withinMs === undefined ? [] : [`within ${formatDuration(withinMs)}`]),
  ].join(" ");
}

function describeConfirm(confirm: Confirm): string {
  if (confirm.decider === "user") return "confirmed by the user";
  const { by, approvals, timeoutMs } = confirm;
  const deadline = timeoutMs === undefined ? "" : ` within ${formatDuration(timeoutMs)}`;
  return `approved by ${approvals > 1 ? `${approvals} people of ` : ""}${by.join(" or ")}${deadline}`;
}
