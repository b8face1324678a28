// Runs an admitted call of a host tool or a built-in one.

import { byDeadline, untilAborted } from "../../base/abort.js";
import { Outage } from "../../model/outages.js";
import { judge } from "../../policy/judge.js";
import type { Refusal } from "../../policy/scope.js";
import { plainValues, sameJson } from "../../policy/variables.js";
import { copyOf } from "../../session/views.js";
import { CONTROL_TOOLS, INTERPRETER_TOOLS } from "../../spec/tool-names.js";
import { builtInTools, MOVE_TOOLS } from "../../tools/built-in.js";
import { saysNothingDone, ToolDownError } from "../../tools/errors.js";
import type { PreparedHostTool } from "../../tools/prepare-host-tool.js";
import type { Tool } from "../../tools/tool.js";
import { givenUp, waitsOutOutages } from "../outage.js";
import { isDrivenByModel } from "../turn.js";
import { BuiltInCall } from "./built-in-call.js";
import { beginEffect, changedPaths, idempotencyKeyOf, OUTCOME_UNKNOWN, storeIntent } from "./effects.js";
import { type AllowedCall, type ParsedCall, shownFiles } from "./results.js";

export function runTool(call: AllowedCall): Promise<void> {
  const { turn, progress } = call;
  const hostTool = turn.host.tools.get(progress.tool);
  if (hostTool) return runHostTool(call, hostTool);
  if (answerFromMock(call)) return Promise.resolve();
  if (INTERPRETER_TOOLS.includes(progress.tool)) return runBuiltIn(call);
  if (!MOVE_TOOLS.has(progress.tool)) return turn.builtIns.run(() => runBuiltIn(call));

  // A move waits for the writes made before it, but outside their lane, which its hooks may need.
  const written = turn.builtIns.run(async () => {});
  return turn.moves.run(async () => {
    await written;
    const { work, visit } = turn.session;
    if (work.decision)
      throw new Error(`This step has already made its move (${work.decision.type}); only the first counts.`);
    if (visit.failure !== undefined) throw new Error(`The state has failed: ${visit.failure}`);
    return runBuiltIn(call);
  });
}

/** Says whether the call has been answered in the tool's place. A mocked call spends what the real one would. */
function answerFromMock(call: AllowedCall): boolean {
  const { turn, progress, input } = call;
  const { tool } = progress;
  if (!turn.host.mock || CONTROL_TOOLS.has(tool)) return false;
  if (!beginEffect(call)) return true;
  const mocked = turn.host.mock({ sessionId: turn.session.id, tool, input });
  if (mocked) call.settle("error" in mocked ? mocked : { text: mocked.result });
  return mocked !== undefined;
}

async function runHostTool(call: AllowedCall, tool: PreparedHostTool): Promise<void> {
  const { turn, caller } = call;
  const { session } = turn;
  const { input, refusal } = call.parsed ?? (await parseHostCall(call, tool));
  if (refusal) return call.settle({ blocked: refusal });
  if (answerFromMock(call) || !beginEffect(call)) return;
  // A check only reads, and is run afresh after a crash, so nothing waits for the disk on its account.
  if (caller.origin !== "check") await storeIntent(call);

  const workspace = turn.files(caller.scope, tool.name, call.input);
  const { shown, show } = shownFiles();
  const idempotencyKey = idempotencyKeyOf(call);
  const reason = (): Error => new Error(`${tool.name} did not answer within ${tool.timeoutMs} ms, ${OUTCOME_UNKNOWN}`);
  const run = (): Promise<string> =>
    byDeadline(caller.signal, { ms: tool.timeoutMs, reason }, (signal) =>
      Promise.resolve(
        tool.run(input, {
          sessionId: session.id,
          workflow: session.workflow,
          state: caller.scope.state.slug,
          principal: session.principal,
          get variables() {
            return copyOf(plainValues(session.variables));
          },
          context: turn.context,
          signal,
          idempotencyKey,
          workspace,
          ...(caller.origin ? { takesRawFiles: !isDrivenByModel(caller.scope) } : { show }),
        }),
      ),
    );
  const text = await (waitsOutOutages(turn) ? throughOutages(call, tool, run) : run());
  call.settle({ text, shown, files: workspace.changes });
  if (turn.calls.size > 1) turn.journal.commitInBackground();
}

/** A call that did not reach its server, or that may safely reach it twice, is made again once the server is back. */
async function throughOutages(
  { turn, progress }: AllowedCall,
  tool: PreparedHostTool,
  run: () => Promise<string>,
): Promise<string> {
  let mayHaveActed = false;
  const outageIn = (error: unknown): Outage | undefined => {
    mayHaveActed = !saysNothingDone(error);
    return error instanceof ToolDownError && (tool.idempotent || !mayHaveActed) ? new Outage(error.message) : undefined;
  };
  try {
    return await turn.host.outages.reach(`tool ${tool.name}`, run, outageIn);
  } catch (error) {
    if (!(error instanceof Outage)) throw error;
    const reason = givenUp(turn, error);
    if (reason === undefined) {
      if (!mayHaveActed) turn.journal.record([{ type: "unsent", id: progress.entry.id }]);
      throw error;
    }
    turn.journal.record([{ type: "failure", reason }]);
    throw new ToolDownError(reason, { sent: mayHaveActed });
  }
}

async function parseHostCall(call: AllowedCall, tool: PreparedHostTool): Promise<ParsedCall> {
  const input = await parse(tool, call.input);
  return { input, refusal: refuseParsed(call, input) };
}

/** The arguments as the tool will get them, as JSON. A host tool is then given the very same. Throws if they miss its schema. */
export async function readInput(call: AllowedCall): Promise<{ args: Record<string, unknown> } | Refusal> {
  const { turn, progress } = call;
  const [hostTool, builtIn] = [turn.host.tools.get(progress.tool), builtInTools.get(progress.tool)];
  if (builtIn) await parse(builtIn, call.input);
  if (!hostTool) return { args: call.input };
  call.parsed = await parseHostCall(call, hostTool);
  const { input, refusal } = call.parsed;
  return refusal ?? { args: argumentsAsJson(input, call.input) };
}

/** What a schema has made of the `written` arguments, as rules see it. */
export function argumentsAsJson(parsed: unknown, written: Record<string, unknown>): Record<string, unknown> {
  if (typeof parsed !== "object" || parsed === null) return written;
  return JSON.parse(JSON.stringify(parsed, (_, value) => (typeof value === "bigint" ? String(value) : value)));
}

/** A schema's defaults and transforms must not turn allowed arguments into denied ones. Grants go by what was written. */
function refuseParsed({ turn, caller, progress, input }: AllowedCall, parsed: unknown): Refusal | undefined {
  if (typeof parsed !== "object" || parsed === null || sameJson(parsed, input)) return undefined;
  const args = Object.entries(parsed).map(([name, value]) => [name, guardedForm(value)]);
  const call = { tool: progress.tool, args: Object.fromEntries(args) };
  const verdict = judge(caller.scope, call, turn.session.variables, turn.host.mounts.realPath);
  return verdict.allowed || verdict.rule === "tool.arguments" ? undefined : verdict;
}

/** A guard takes any object for a match of a denial, so what a schema makes from text is judged as text. */
function guardedForm(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(guardedForm);
  return value instanceof Date ? value.toJSON() : typeof value === "bigint" ? String(value) : value;
}

async function runBuiltIn(call: AllowedCall): Promise<void> {
  const { turn, caller, progress } = call;
  const tool = builtInTools.get(progress.tool);
  if (!tool)
    throw new Error(`The host stopped during this call and no longer has '${progress.tool}', ${OUTCOME_UNKNOWN}`);
  caller.signal.throwIfAborted();
  const input = await parse(tool, call.input);
  const mounted = changedPaths(caller.scope, tool.name, call.input).filter((path) => turn.host.mounts.isMounted(path));
  const reachesOutside = mounted.length > 0;
  if (reachesOutside && call.interrupted) {
    throw new Error(`The process stopped during this call of ${tool.name}, ${OUTCOME_UNKNOWN}`);
  }
  if (!beginEffect(call)) return;
  if (isDrivenByModel(caller.scope)) for (const path of mounted) turn.noteMountChange(path);
  if (reachesOutside) await storeIntent(call);
  const context = new BuiltInCall(call);
  const text = await untilAborted(Promise.resolve(tool.run(input, context)), caller.signal);
  call.settle({ text, ...context.effects() });
}

async function parse(tool: Pick<Tool<never>, "parse">, args: Record<string, unknown>): Promise<unknown> {
  const parsed = await tool.parse(args);
  if ("problem" in parsed) throw new Error(parsed.problem);
  return parsed.input;
}
