// A call of `archmax_workflow_<slug>`: a child session, with arguments and files going down and returns coming up.
import { messageOf } from "../../base/errors.js";
import { limits } from "../../base/limits.js";
import { quoted } from "../../base/text.js";
import { ModelNotConfiguredError } from "../../model/errors.js";
import { Outage } from "../../model/outages.js";
import { denialsFor } from "../../policy/judge.js";
import type { Refusal } from "../../policy/scope.js";
import { checkSeeds } from "../../policy/variables.js";
import { baseName } from "../../session/attachments.js";
import { isOfTerms } from "../../session/deciders.js";
import { SessionConflictError } from "../../session/errors.js";
import type { Attachment, Input } from "../../session/input.js";
import type { ChildReportEntry } from "../../session/records.js";
import { exists } from "../../session/session.js";
import { listIssues, signatureIssues } from "../../session/signature-issues.js";
import { signatureValueIssues } from "../../spec/signature.js";
import { isOutage } from "../../store/errors.js";
import type { Blob } from "../../store/port.js";
import { fileChange } from "../../tools/files/open-files.js";
import { delegateOf } from "../../tools/workflow-tool.js";
import { hold } from "../log/hold.js";
import type { Journal } from "../log/journal.js";
import type { Turn } from "../turn.js";
import { type ChildOutcome, outcomeOfChild, resultOfChild } from "./child-result.js";
import { beginEffect, guaranteedTools, leadsToApprovedCall, storeIntent } from "./effects.js";
import { resultOfMock } from "./mocked-child.js";
import type { AllowedCall } from "./results.js";

/** Why the child may not start, as far as that can be told without reading a file. */
export function delegationRefusal(turn: Turn, tool: string, args: Record<string, unknown>): Refusal | undefined {
  const refuse = (rule: string, reason: string): Refusal => ({ allowed: false, rule: `sub-workflow.${rule}`, reason });
  const target = delegateOf(turn.definition, tool);
  if (!target) return refuse("unknown", `There is no workflow with a manual trigger behind ${tool}.`);
  const { slug, disabled } = target.definition.machine;
  const callers = callersOf(turn);
  if (disabled) return refuse("disabled", `The workflow '${slug}' is disabled.`);
  if (callers.includes(slug))
    return refuse("cycle", `'${slug}' is already running above this session: ${callers.join(" > ")}.`);
  if (callers.length > limits.subWorkflowDepth)
    return refuse("depth", `Sub-workflows nest at most ${limits.subWorkflowDepth} deep.`);

  // A seed lands locked, so an undeclared one would let a model forge the child's facts.
  const declared = target.manual.requires.map(({ name }) => name);
  const undeclared = Object.keys(args).filter((name) => !declared.includes(name));
  if (undeclared.length > 0) {
    return refuse("arguments", `'${slug}' takes ${quoted(declared) || "no arguments"}, not ${quoted(undeclared)}.`);
  }
  const problem =
    checkSeeds(args) ?? listIssues(signatureValueIssues(target.manual.requires, args, { now: turn.host.now() }));
  if (problem) return refuse("arguments", `For '${slug}', ${problem}.`);
  const denials = denialsFor(turn.scope("state"), turn.session.variables);
  return "allowed" in denials ? denials : undefined;
}

function callersOf({ session }: Turn): string[] {
  return [...(session.parent?.callers ?? []), session.workflow];
}

/** Runs the child, or goes on with it. Settles the call unless the child is parked and its caller can wait. */
export async function delegate(call: AllowedCall): Promise<void> {
  const { turn, progress } = call;
  const { journal, session } = turn;
  const { id, made } = progress.entry;
  const canWait = !made && !session.work.run;
  if (canWait && progress.child?.report?.parked && session.turn.relay?.callId !== id) return;

  // Children are numbered in the lane, and so in call order.
  const start = progress.child ? undefined : await turn.builtIns.run(() => number(call));
  const { child } = progress;
  if (!child || progress.result) return;
  const stood = await turn.childSlots.run(async () => {
    call.caller.signal.throwIfAborted();
    await storeIntent(call);
    return runChild(call, child.sessionId, start);
  });

  const { usage, spent, outcome, idle } = stood;
  const parked = outcome.pending && { pending: outcome.pending, reply: outcome.reply };
  const report: ChildReportEntry = { type: "child-report", id, usage, spent, parked, ...(idle && { idle }) };
  turn.children.delete(id);
  journal.record([report]);
  turn.signal.throwIfAborted();
  if (parked && canWait) return;
  await turn.builtIns.run(async () => call.settle(resultOfChild(turn, child.number, stood)));
}

/** Takes the call's files as they are now, and gives the child its number. Settles a blocked or mocked call. */
async function number(call: AllowedCall): Promise<Input | undefined> {
  const { turn, progress } = call;
  const { session } = turn;
  const sessionId = `${session.id}~${session.counts.children + 1}`;
  const start = await prepareStart(call, sessionId);
  if ("allowed" in start) return void call.settle({ blocked: start });
  if (!beginEffect(call)) return undefined;
  turn.journal.record([{ type: "child", id: progress.entry.id, sessionId, workflow: start.workflow }]);
  const mocked = turn.host.mock?.({ sessionId: session.id, tool: progress.tool, input: call.input });
  if (!mocked) return start;
  const signature = delegateOf(turn.definition, progress.tool)?.manual.returns ?? [];
  const child = { workflow: start.workflow, number: session.counts.children, signature };
  return void call.settle("error" in mocked ? mocked : await resultOfMock(turn, { ...child, mocked: mocked.result }));
}

async function prepareStart(
  { turn, caller, progress, input }: AllowedCall,
  sessionId: string,
): Promise<Input | Refusal> {
  const target = delegateOf(turn.definition, progress.tool);
  if (!target) throw new Error(`The workflow behind ${progress.tool} is gone.`);
  const denials = denialsFor(caller.scope, turn.session.variables);
  if ("allowed" in denials) return denials;

  const files = turn.files(caller.scope, progress.tool);
  const fileEntries = target.manual.requires.filter(({ type }) => type === "file");
  const issues = await signatureIssues(fileEntries, input, { now: turn.host.now(), files: () => files });
  if (issues.length > 0) return { allowed: false, rule: "sub-workflow.arguments", reason: `${listIssues(issues)}.` };

  const blobs: Blob[] = [];
  const attachments: Attachment[] = [];
  for (const { name } of fileEntries) {
    const path = String(input[name]);
    const { blob, size, bytes } = fileChange(path, await files.read(path));
    blobs.push({ hash: blob, bytes });
    attachments.push({ variable: name, name: baseName(path), blob, size });
  }
  return {
    sessionId,
    workflow: target.definition.machine.slug,
    content: { type: "firing", trigger: "manual", variables: input, attachments },
    blobs,
    principal: turn.session.principal,
    parent: {
      sessionId: turn.session.id,
      callers: callersOf(turn),
      denials,
      guaranteed: guaranteedTools(turn),
      ruled: [...(turn.session.parent?.ruled ?? []), ...turn.machine.rules.flatMap(({ tools }) => tools)],
      family: turn.session.family,
      ...(leadsToApprovedCall(turn, progress.tool, target.definition) && { approved: true }),
    },
  };
}

/** Safe to do again after a crash: the child is started only if it is not there, and a relay is keyed. */
async function runChild(call: AllowedCall, sessionId: string, start: Input | undefined): Promise<ChildOutcome> {
  const { turn, caller, progress } = call;
  const { catchUp, startTurn } = turn.recursion;
  const options = { recursionLimit: turn.recursionLimit, caller: { turn, callId: progress.entry.id } };
  const drive = async (journal: Journal): Promise<ChildOutcome | Error> => {
    const { session } = journal;
    await catchUp(journal, options);
    if (!exists(session)) {
      const prepared = start ?? (await prepareStart(call, sessionId));
      if ("allowed" in prepared) return new Error(prepared.reason);
      const definition = delegateOf(turn.definition, progress.tool)?.definition;
      const { outcome } = await startTurn(journal, prepared, { ...options, definition });
      if (outcome.issues) return new Error(outcome.rejected);
    }
    const { relay } = turn.session.turn;
    if (relay?.callId === progress.entry.id) {
      const key = `relay ${turn.session.counts.parks}${relay.at === undefined ? "" : ` ${relay.at}`}`;
      const passedOn = { sessionId, workflow: session.workflow, content: relay.input, target: relay.target, key };
      // A worker that continues the turn may have another version of the child than the one that accepted the decision.
      const passing = startTurn(journal, passedOn, options).catch((error) => {
        if (!isOfTerms(error)) throw error;
        const definition = delegateOf(turn.definition, progress.tool)?.definition;
        return startTurn(journal, passedOn, { ...options, definition });
      });
      await passing.catch((error) => {
        const leavesParked = error instanceof SessionConflictError || error instanceof ModelNotConfiguredError;
        if (!leavesParked && !isOfTerms(error)) throw error;
        turn.host.emit(turn.session, { type: "warning", message: messageOf(error) });
      });
    }
    return outcomeOfChild(journal);
  };

  const attempt = (journal: Journal): Promise<ChildOutcome | Error> =>
    drive(journal).catch((error) => {
      journal.throwIfHalted();
      if (isOutage(error) || error instanceof Outage) throw error;
      return new Error(messageOf(error));
    });
  const stood = await hold(turn.host, sessionId, caller.signal, attempt, turn.journal).catch((error) => {
    // The child could not record an ending, so its caller must not record one for it.
    if (!caller.signal.aborted && !(error instanceof Outage)) turn.journal.halt(error);
    throw error;
  });
  if (stood instanceof Error) throw stood;
  return stood;
}
