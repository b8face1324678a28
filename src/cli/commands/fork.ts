import type { Context } from "../context.js";
import { printNextCommands, sessionCommand } from "../outcome.js";
import { stderr, stdout } from "../terminal.js";

export async function run(context: Context<{ at: number; session?: string }>, [from]: [string]): Promise<undefined> {
  const { at, session: sessionId, root } = context.options;
  const fork = await (await context.idleRuntime()).fork(from, { at, sessionId });
  context.result(fork, () => {
    stdout.line(`Forked ${from} at step ${at} as ${fork.sessionId}, which is ${fork.status} in ${fork.state}.`);
    printNextCommands(stderr, root, fork);
    if (fork.status !== "running") return;
    stderr.line("\nContinue with:\n", ["cyan", `  ${sessionCommand(root, "resume", fork.sessionId)}`]);
  });
}
