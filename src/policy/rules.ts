// Which rules cover a call, and what a check's answer means. Nothing here needs a session.
import type { Machine, Rule } from "../spec/machine.js";
import { refuse } from "./areas.js";
import type { Listed } from "./guard.js";
import { type Call, covers } from "./matching.js";
import type { Refusal, Variables } from "./scope.js";

const listings = new WeakMap<Rule, Listed>();

export function hasRuleFor({ rules }: Machine, tool: string): boolean {
  return rules.some(({ tools }) => tools.includes(tool));
}

/**
 * The rules that cover any of a call's `readings`: as it was written, and as its tool's schema reads it. A rule
 * matches as widely as a denial does, and one that cannot be evaluated refuses the call.
 */
export function rulesCovering({ rules }: Machine, readings: readonly Call[], variables: Variables): Rule[] | Refusal {
  const covering = new Set<Rule>();
  for (const rule of rules) {
    for (const call of readings.filter(({ tool }) => rule.tools.includes(tool))) {
      const covered = covers(listingOf(rule), call, variables);
      if (typeof covered === "object") return refuse("rule.failed", covered.reason);
      if (covered) covering.add(rule);
    }
  }
  return [...covering];
}

/** The same object each time, so that its globs are compiled once. */
function listingOf(rule: Rule): Listed {
  const { args, bounds, field } = rule;
  const listing = listings.get(rule) ?? { entry: { tool: "*", args, bounds, field }, list: "workflow" };
  listings.set(rule, listing);
  return listing;
}

/** How a check's script ended. */
interface CheckEnding {
  error?: string;
  verdict?: { verdict: "ok"; summary?: string } | { verdict: "veto" | "correct"; reason: string };
}

/** Only `ok()` admits the call. */
export function readCheck(script: string, { error, verdict }: CheckEnding): { summary?: string } | Refusal {
  if (error !== undefined) return refuse("rule.failed", `the check ${script} failed: ${error}`);
  if (verdict?.verdict === "ok") return { summary: verdict.summary };
  if (verdict?.verdict === "veto") return refuse("rule.check", verdict.reason || `the check ${script} refused it`);
  return refuse("rule.failed", `the check ${script} returned no verdict: it must return ok(summary) or veto(reason)`);
}
