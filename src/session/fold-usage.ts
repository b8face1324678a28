import type { ChildReportEntry, Spending, Usage, UsageEntry } from "./records.js";
import type { Session } from "./session.js";

export function usageOf({ tokens, costUsd }: UsageEntry): Usage {
  const [inputTokens, outputTokens, cacheReadTokens = 0, cacheCreationTokens = 0] = tokens;
  return { inputTokens, outputTokens, cacheReadTokens, cacheCreationTokens, ...(costUsd !== undefined && { costUsd }) };
}

export function applyUsage(session: Session, entry: UsageEntry): void {
  const usage = usageOf(entry);
  const tokens = usage.inputTokens + usage.outputTokens;
  session.spent = addSpending(session.spent, { modelCalls: 1, tokens, costUsd: usage.costUsd ?? 0 });
  if (!entry.estimated) session.usage = addUsage(session.usage, usage);
}

/** A report holds the child's totals, so what an earlier one added is taken off again. */
export function applyChildReport(session: Session, report: ChildReportEntry): void {
  const child = session.work.calls.get(report.id)?.child;
  if (!child) return;
  const earlier = child.report;
  child.report = report;
  session.spent = addSpending(session.spent, report.spent);
  if (earlier) session.spent = addSpending(session.spent, earlier.spent, -1);
  if (report.usage) session.usage = addUsage(session.usage, report.usage);
  if (earlier?.usage) session.usage = addUsage(session.usage, earlier.usage, -1);
}

export function addSpending(total: Spending, part: Spending, sign: 1 | -1 = 1): Spending {
  return {
    modelCalls: total.modelCalls + sign * part.modelCalls,
    tokens: total.tokens + sign * part.tokens,
    costUsd: total.costUsd + sign * part.costUsd,
  };
}

function addUsage(total: Usage | undefined, part: Usage, sign: 1 | -1 = 1): Usage {
  if (!total) return part;
  const sum = (name: keyof Usage): number => (total[name] ?? 0) + sign * (part[name] ?? 0);
  return {
    inputTokens: sum("inputTokens"),
    outputTokens: sum("outputTokens"),
    cacheReadTokens: sum("cacheReadTokens"),
    cacheCreationTokens: sum("cacheCreationTokens"),
    ...((total.costUsd ?? part.costUsd) !== undefined && { costUsd: sum("costUsd") }),
  };
}
