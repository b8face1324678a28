import { ConfigurationError } from "../base/errors.js";
import type { Model } from "../model/port.js";
import { apply, fold } from "../session/fold.js";
import { addSpending } from "../session/fold-usage.js";
import type { ChildReportEntry, Spending } from "../session/records.js";
import { openChildCalls, type Session } from "../session/session.js";
import { BudgetExceeded } from "./errors.js";
import type { Host } from "./host.js";
import { readRecords } from "./log/reading.js";
import type { Turn } from "./turn.js";

/** Throws unless the session, and every session above it, can afford one more model call. */
export function checkBudget(asker: Turn, models: readonly Model[]): void {
  const chain: Turn[] = [];
  for (let turn: Turn | undefined = asker; turn; turn = turn.caller?.turn) {
    chain.push(turn);
    const reason = overspending(turn, models);
    if (reason === undefined) continue;
    for (const caller of chain.slice(1)) caller.overspent = reason;
    throw new BudgetExceeded(reason);
  }
}

function overspending(turn: Turn, models: readonly Model[]): string | undefined {
  const { slug, budget } = turn.machine;
  const unpriced = budget.maxCostUsd !== undefined && models.find(({ id }) => !turn.host.pricesOf?.(id));
  if (unpriced) {
    throw new ConfigurationError(
      `'${slug}' has a budget.maxCostUsd, and the model '${unpriced.id}' has no price. Give it one in 'pricing', or set ARCHMAX_PRICE_INPUT and ARCHMAX_PRICE_OUTPUT.`,
    );
  }
  const { modelCalls, tokens, costUsd } = spending(turn);
  const lines = [
    ["maxModelCalls", modelCalls],
    ["maxTokens", tokens],
    ["maxCostUsd", costUsd],
  ] as const;
  const spent = lines.find(([name, amount]) => amount >= (budget[name] ?? Number.POSITIVE_INFINITY));
  return spent && `the session has spent the budget.${spent[0]} of ${budget[spent[0]]} that '${slug}' allows`;
}

/** What the log says, plus the calls in flight and what running children have spent since they last reported. */
function spending(turn: Turn): Spending {
  let total = { ...turn.session.spent, modelCalls: turn.session.spent.modelCalls + turn.modelCallsInFlight };
  for (const [callId, child] of turn.children) {
    const reported = turn.session.work.calls.get(callId)?.child?.report?.spent;
    total = addSpending(total, spending(child));
    if (reported) total = addSpending(total, reported, -1);
  }
  return total;
}

/**
 * Reports what the children of an interrupted turn have spent. They are taken up again one by one, and the first must
 * not spend what the others already have.
 */
export async function reportsOfChildren(host: Pick<Host, "store">, session: Session): Promise<ChildReportEntry[]> {
  const reports: ChildReportEntry[] = [];
  for (const { entry, child } of openChildCalls(session)) {
    const stored = fold(child.sessionId, await readRecords(host.store, child.sessionId));
    for (const report of await reportsOfChildren(host, stored)) apply(stored, report);
    if (stored.spent.modelCalls === (child.report?.spent.modelCalls ?? 0)) continue;
    reports.push({ ...child.report, type: "child-report", id: entry.id, usage: stored.usage, spent: stored.spent });
  }
  return reports;
}
