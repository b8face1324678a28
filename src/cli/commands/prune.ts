import { parseDuration } from "../../spec/duration.js";
import type { Context } from "../context.js";
import { counted, stdout } from "../terminal.js";
import { UsageError } from "../usage.js";

export async function run(context: Context<{ olderThan: string; dryRun?: boolean }>): Promise<undefined> {
  const { dryRun = false } = context.options;
  const olderThan = parseDuration(context.options.olderThan);
  if (olderThan === undefined) throw new UsageError("--older-than takes an age, such as 30d, 12h or 90m.");
  const sessions = await (await context.idleRuntime()).sessions.prune({ olderThan, dryRun });
  context.result({ dryRun, sessions }, () => {
    for (const sessionId of sessions) stdout.line(sessionId);
    stdout.line(`${dryRun ? "Would delete" : "Deleted"} ${counted(sessions.length, "session")}.`);
  });
}
