// What the commands that run a turn have in common.

import { InvalidInputError, messageOf } from "../base/errors.js";
import { uptimeMs } from "../base/uptime.js";
import { outcomeOfError } from "../runtime/errors.js";
import type { Runtime } from "../sdk/runtime.js";
import type { Outcome } from "../session/views.js";
import type { Context } from "./context.js";
import { Flow } from "./flow.js";
import { endingOf, exitCodeOf, printNextCommands, printPending, usageOf } from "./outcome.js";
import { printError } from "./program.js";
import { stderr, stdout } from "./terminal.js";
import { UsageError } from "./usage.js";

/** Runs `work` with the live flow on. `replied` says whether the agent's words have gone to stdout already. */
export async function watching<Result>(
  context: Context,
  work: (runtime: Runtime) => Promise<Result>,
): Promise<{ result: Result; replied: boolean }> {
  const runtime = await context.runtime();
  const { json, verbose } = context.options;
  if (verbose) return { result: await work(runtime), replied: false };
  const flow = new Flow([...(json ? [] : [stdout]), stderr].find(({ isInteractive }) => isInteractive));
  const unsubscribe = runtime.subscribe((event) => {
    // Those are for `validate`, and would be the same on every run.
    if (event.type !== "warning" || event.file === undefined) flow.show(event);
  });
  try {
    return { result: await work(runtime), replied: flow.hasReplied };
  } finally {
    unsubscribe();
    flow.stop();
  }
}

/** Runs one turn and reports it. Under --json the Outcome is printed also when the turn is refused or throws. */
export async function runTurn(
  context: Context,
  asked: { sessionId: string | undefined; disposition: Outcome["disposition"] },
  work: (runtime: Runtime, signal: AbortSignal) => Promise<Outcome>,
): Promise<number> {
  const { signal } = context;
  const started = uptimeMs();
  try {
    const { result: outcome, replied } = await watching(context, async (runtime) => {
      await checkWorkflow(runtime, asked.sessionId, Reflect.get(context.options, "workflow"));
      return work(runtime, signal);
    });
    context.result(outcome, () => printReply(outcome, replied));
    if (!(context.options.json && context.options.verbose)) {
      printFooter(outcome, uptimeMs() - started);
      printNextCommands(stderr, context.options.root, outcome);
    }
    return exitCodeOf(outcome);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    await printError(context, error);
    const { sessionId = "", disposition } = asked;
    const nowhere = { workflow: "", state: "", terminal: false, reply: "", variables: {}, trail: [] };
    const refused: Outcome = { sessionId, kind: "rejected", disposition, rejected: messageOf(error), ...nowhere };
    const outcome = outcomeOfError(error) ?? refused;
    // A first turn that found no endpoint leaves no session to name.
    const isStored = outcome.kind === "failed" && (await exists(context, outcome.sessionId));
    context.result(outcome, () => {
      if (isStored) stderr.line(["dim", `session ${outcome.sessionId}`]);
    });
    if (isStored && !(context.options.json && context.options.verbose))
      printNextCommands(stderr, context.options.root, outcome);
    return 1;
  }
}

/** Runs a turn in each of several sessions, and reports a line for each. */
export async function runTurns(
  context: Context,
  whenNone: string,
  work: (runtime: Runtime, signal: AbortSignal) => Promise<Outcome[]>,
): Promise<number> {
  const { result: outcomes } = await watching(context, (runtime) => work(runtime, context.signal));
  context.result(outcomes, () => {
    for (const outcome of outcomes) stdout.line(`${outcome.sessionId}  `, ...endingOf(outcome));
    if (outcomes.length === 0) stdout.line(whenNone);
  });
  return outcomes.some((outcome) => exitCodeOf(outcome) !== 0) ? 1 : 0;
}

async function checkWorkflow(runtime: Runtime, sessionId: string | undefined, named: unknown): Promise<void> {
  const head = named === undefined || sessionId === undefined ? undefined : await runtime.store.head(sessionId);
  if (!head || head.workflow === named) return;
  throw new InvalidInputError(
    `Session '${sessionId}' belongs to the workflow '${head.workflow}', not '${named}'. Correct --workflow, or leave it out.`,
  );
}

async function exists(context: Context, sessionId: string): Promise<boolean> {
  return (await (await context.runtime()).store.head(sessionId)) !== undefined;
}

export function printReply({ reply, returns }: Outcome, replied: boolean): void {
  if (reply && !replied) stdout.line(reply);
  if (returns) stdout.json(returns, 2);
}

export function printFooter(outcome: Outcome, elapsedMs: number): void {
  stderr.line(...endingOf(outcome));
  printPending(stderr, outcome);
  if (outcome.issues) {
    stderr.line(["dim", `  Give values with --variables '{"name":"value"}', and files with --file name=path.`]);
    return;
  }
  const facts = [`session ${outcome.sessionId}`, ...usageOf(outcome.usage), `${(elapsedMs / 1000).toFixed(1)} s`];
  stderr.line(["dim", `  ${facts.join(" · ")}`]);
}
