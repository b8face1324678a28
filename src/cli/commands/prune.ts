import type { Kept } from "../../runtime/care/removal.js";
import { parseDuration } from "../../spec/duration.js";
import type { Context } from "../context.js";
import { counted, stderr, stdout } from "../terminal.js";
import { UsageError } from "../usage.js";

export async function run(context: Context<{ olderThan: string; dryRun?: boolean }>): Promise<undefined> {
  const { dryRun = false } = context.options;
  const olderThan = parseDuration(context.options.olderThan);
  if (olderThan === undefined) throw new UsageError("--older-than takes an age, such as 30d, 12h or 90m.");
  const kept: Kept[] = [];
  const runtime = await context.idleRuntime();
  runtime.subscribe((event) => event.type === "warning" && stderr.line(["yellow", "warning: "], event.message));
  const sessions = await runtime.sessions.prune({
    olderThan,
    dryRun,
    onKept: (one) => kept.push(one),
  });
  context.result({ dryRun, sessions, ...(kept.length > 0 && { kept }) }, () => {
    for (const sessionId of sessions) stdout.line(sessionId);
    for (const { sessionId, reason } of kept) stdout.line(["yellow", `Kept ${sessionId}. `], reason);
    stdout.line(`${dryRun ? "Would delete" : "Deleted"} ${counted(sessions.length, "session")}.`);
  });
}
