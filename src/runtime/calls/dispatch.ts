// The one path that every tool call takes, whoever makes it: substitute, judge, record the intent, run, record the result.
import { messageOf } from "../../base/errors.js";
import { Outage } from "../../model/outages.js";
import { judge } from "../../policy/judge.js";
import type { Refusal } from "../../policy/scope.js";
import { substitute } from "../../policy/substitute.js";
import { surfaceOf } from "../../policy/surface.js";
import { effectRepeatedBy, useOfCall } from "../../session/effects.js";
import type { CallEntry, Entry } from "../../session/records.js";
import type { CallProgress } from "../../session/session.js";
import { isBuiltIn, WORKFLOW_TOOL_PREFIX } from "../../spec/tool-names.js";
import { saysNothingDone } from "../../tools/errors.js";
import { withFilesOf, withFingerprints } from "../../tools/returned-files.js";
import type { Turn } from "../turn.js";
import type { Answer, Call, CallSource } from "./call.js";
import { delegate, delegationRefusal } from "./delegation.js";
import { answerAgain, giveBack, guaranteeRefusal, mayBeMadeAgain, repeatRefusal } from "./effects.js";
import { type AllowedCall, type Result, recordResult, storedAnswer } from "./results.js";
import { giveBackCount, isRuled, underRules } from "./rules.js";
import { runTool } from "./run-tool.js";

/**
 * Judges before it returns, so calls dispatched in one tick are judged against the same session. Answers arrive in
 * the order of their records. Resolves with nothing while the call waits for a person or its child is parked; rejects
 * only when the turn stops or is put aside.
 */
export function dispatch(turn: Turn, caller: CallSource, call: Call): Promise<Answer | undefined> {
  const stored = turn.session.work.calls.get(call.id)?.result;
  if (stored) return storedAnswer(turn, stored);
  return turn.trace?.toolCall(call, () => begin(turn, caller, call)) ?? begin(turn, caller, call);
}

function begin(turn: Turn, caller: CallSource, call: Call): Promise<Answer | undefined> {
  const { calls } = turn.session.work;
  const earlier = calls.get(call.id);
  const answered = new Promise<Answer | undefined>((resolve, reject) => {
    caller.signal.throwIfAborted();
    const refusal = earlier ? undefined : admit(turn, caller, call);
    const progress = calls.get(call.id) as CallProgress;
    // Resolving a promise again is slow, since Node is told of it.
    let isSettled = false;
    const settle = (result: Result): void => {
      const hadBegun = progress.effect?.runningAs === call.id;
      resolve(recordResult(turn, progress, result));
      isSettled = true;
      if (hadBegun && progress.effect?.outcome === "not-done") giveBack(turn, progress);
      giveBackCount(admitted);
    };
    const { made, input: judged } = progress.entry;
    const input = ((made && judged ? withFilesOf(call.args, judged) : judged) ?? call.args) as Record<string, unknown>;
    const admitted = { turn, caller, progress, input, interrupted: earlier !== undefined, settle };
    if (refusal) return settle(refusal);

    run(admitted)
      .catch((error) => {
        if (turn.signal.aborted) reject(turn.signal.reason);
        else if (error instanceof Outage) reject(error);
        else settle({ error: messageOf(error), undone: saysNothingDone(error) });
      })
      // A tool may throw something that cannot even be looked at.
      .catch((error) => settle({ error: messageOf(error) }))
      .then(() => isSettled || resolve(undefined), reject);
  });
  const forget = (): boolean => turn.calls.delete(answered);
  turn.calls.add(answered);
  answered.then(forget, forget);
  return answered;
}

async function run(call: AllowedCall): Promise<void> {
  const { tool, entry, child } = call.progress;
  const perform = tool.startsWith(WORKFLOW_TOOL_PREFIX) ? delegate : runTool;
  return answerAgain(call) ?? (entry.ruled && !child ? underRules(call, perform) : perform(call));
}

/** Records the call, and gives its result if it may not run. */
function admit(turn: Turn, caller: CallSource, call: Call): Result | undefined {
  const { id, tool, args, clock } = call;
  const { origin, scope } = caller;
  const entry: CallEntry = { type: "call", id };
  // A script makes its calls again when it is continued, so the log need not hold the files in them.
  const logged = <Value>(value: Value): Value => (origin ? withFingerprints(value) : value);
  const loggedArgs = logged(args);
  if (origin) entry.made = { tool, args: loggedArgs, origin, ...(clock?.length && { clock }) };
  if (!isBuiltIn(tool)) entry.waits = true;

  const read = readArguments(turn, caller, call);
  if ("problem" in read && surfaceOf(scope).includes(tool)) {
    turn.journal.record([entry]);
    return { error: read.problem };
  }

  const written = "args" in read ? read.args : {};
  const verdict = judge(scope, { tool, args: written }, turn.session.variables, turn.host.mounts.realPath);
  if (!verdict.allowed) return block(turn, entry, verdict);
  const refusal = tool.startsWith(WORKFLOW_TOOL_PREFIX) ? delegationRefusal(turn, tool, verdict.args) : undefined;
  if (refusal) return block(turn, entry, refusal);
  // An earlier release logged the files themselves.
  const repeated = effectRepeatedBy(turn.session, tool, loggedArgs) ?? effectRepeatedBy(turn.session, tool, args);
  const use = repeated?.use ?? useOfCall(turn.session, entry, tool);
  // A call that is answered from the log reaches no tool, and so needs no approval.
  const isMade = !repeated || mayBeMadeAgain(turn, repeated);
  const unguaranteed = isMade && guaranteeRefusal(turn, scope, { tool, args: verdict.args, use });
  if (unguaranteed) return block(turn, entry, unguaranteed);

  if (origin !== "check" && isRuled(turn, tool)) entry.ruled = true;
  // A ruled call is judged by `underRules`, since a person may be asked about it.
  const doubled = entry.ruled ? undefined : repeatRefusal(turn, scope, tool, logged(verdict.args));
  if (doubled) return block(turn, entry, doubled);
  if (repeated) entry.repeats = repeated.id;
  if (verdict.args !== args && JSON.stringify(verdict.args) !== JSON.stringify(args))
    entry.input = logged(verdict.args);
  turn.journal.record([entry]);
  return undefined;
}

function readArguments(turn: Turn, caller: CallSource, { tool, args, problem }: Call): ReturnType<typeof substitute> {
  if (problem !== undefined) return { problem };
  if (typeof args !== "object" || args === null || Array.isArray(args)) {
    return { problem: "A tool takes one object of named arguments." };
  }
  const named = args as Record<string, unknown>;
  if (caller.origin) return { args: named };
  const read = substitute(named, turn.session.variables);
  const hostTool = turn.host.tools.get(tool);
  return hostTool && "args" in read ? { args: hostTool.typed(read.args) } : read;
}

function block(turn: Turn, entry: CallEntry, refusal: Refusal): Result {
  const { rule, reason, fatal } = refusal;
  const failure: Entry[] = fatal ? [{ type: "failure", reason }] : [];
  turn.journal.record([{ ...entry, blocked: { rule, reason } }, ...failure]);
  return { blocked: refusal };
}
