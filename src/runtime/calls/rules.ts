// Holds a call to the rules of its session and of every caller above: the schema, limits, checks, the user, staff.
// A call that a person has answered comes through all of it again, which is what checks it after the yes.
import { refuse } from "../../policy/areas.js";
import { judge, readCall } from "../../policy/judge.js";
import { hasRuleFor, rulesCovering } from "../../policy/rules.js";
import type { Refusal } from "../../policy/scope.js";
import { askedCall, askedOf, nextToAsk } from "../../session/confirmation.js";
import type { ConfirmationEntry } from "../../session/records.js";
import { WORKFLOW_TOOL_PREFIX } from "../../spec/tool-names.js";
import { isOutage } from "../../store/errors.js";
import type { Turn } from "../turn.js";
import { runCheck } from "./check.js";
import { counterNames } from "./counter-names.js";
import { delegationRefusal } from "./delegation.js";
import { beginEffect, idempotencyKeyOf, isReadOnly, repeatRefusal, storeIntent } from "./effects.js";
import type { AllowedCall } from "./results.js";
import { readInput } from "./run-tool.js";
import { type CoveringRule, hashOf, type Limited, tallyOf } from "./tally.js";

/** A rule that covers the call, with the turn whose workflow has it, and the call that the turn is waiting in. */
interface Binding extends CoveringRule {
  owner: Turn;
  callId: string;
}

/** `stopped` is a call that waits for a person, or that has been answered. */
type Passage = Refusal | "stopped" | { checked: boolean };

export function isRuled({ machine, session, caller }: Turn, tool: string): boolean {
  if (hasRuleFor(machine, tool)) return true;
  return caller ? isRuled(caller.turn, tool) : (session.parent?.ruled?.includes(tool) ?? false);
}

/**
 * Performs the call if its rules let it. Ruled calls go through one at a time, in call order, and a checked call of
 * a host tool is seen out before the next, so that no check passes on data that a call beside it is changing.
 */
export async function underRules(call: AllowedCall, perform: (call: AllowedCall) => Promise<void>): Promise<void> {
  const { turn, progress } = call;
  const { running } = await turn.ruledCalls.run(async () => {
    call.caller.signal.throwIfAborted();
    const passage = await pass(call);
    if (passage === "stopped") return {};
    if ("rule" in passage) return { running: call.settle({ blocked: passage }) };
    const running = perform(call);
    if (passage.checked && turn.host.tools.has(progress.tool) && !isReadOnly(turn, progress.tool)) await running;
    return { running };
  });
  return running;
}

async function pass(call: AllowedCall): Promise<Passage> {
  const { turn, progress } = call;
  const { confirmation, effect, tool } = progress;
  if (confirmation?.asking) return "stopped";
  if (confirmation?.refused) return refusalFor(confirmation.refused);
  // Another try at a call that may have happened is the same call, and a check would now see its effect.
  const hasPassed = effect ? effect.outcome !== "not-done" || effect.runningAs !== undefined : progress.cleared;
  const ungranted = call.interrupted && !hasPassed ? judgeAgain(call) : undefined;
  if (ungranted) return ungranted;
  call.interrupted = progress.cleared !== undefined;

  const read = await readInput(call);
  if ("rule" in read) return read;
  const bindings = bindingsOf(call, read.args);
  if ("allowed" in bindings) return bindings;
  for (const binding of bindings) {
    if (binding.rule.limit)
      binding.names = await fromStore(turn, counterNames(turn.host.store.values, binding.owner.machine));
  }
  const counted = { tool, args: read.args, idempotencyKey: idempotencyKeyOf(call), family: turn.session.family };
  const limited = (): Limited | Refusal => tallyOf(bindings, { ...counted, at: turn.host.now() });
  if (!hasPassed) {
    const hindrance = await examine(call, bindings, read.args, limited());
    if (hindrance) return hindrance;
  }
  return (await clear(call, limited())) ?? { checked: bindings.some(({ rule }) => rule.check) };
}

function refusalFor({ answer, by, comment }: ConfirmationEntry): Refusal {
  if (answer === "expired") return refuse("confirm.expired", "nobody approved the call in time");
  if (answer === "withdrawn")
    return refuse("confirm.withdrawn", "the user did not confirm it; go on from their message");
  const who = by === undefined || by.startsWith("$") ? "the user" : by;
  return refuse("confirm.declined", `${who} declined the call${comment === undefined ? "" : `: ${comment}`}`);
}

/** The workflow may have been edited while the call waited, or staff may have given other arguments. */
function judgeAgain(call: AllowedCall): Refusal | undefined {
  const { turn, caller } = call;
  const { tool } = call.progress;
  const verdict = judge(caller.scope, { tool, args: call.input }, turn.session.variables, turn.host.mounts.realPath);
  if (!verdict.allowed) return verdict;
  call.input = verdict.args;
  return tool.startsWith(WORKFLOW_TOOL_PREFIX) ? delegationRefusal(turn, tool, verdict.args) : undefined;
}

function bindingsOf({ turn, caller, progress, input }: AllowedCall, parsed: typeof input): Binding[] | Refusal {
  const { tool } = progress;
  const written = readCall(caller.scope, tool, input, turn.host.mounts.realPath);
  if ("rule" in written) return written;
  const readings = [written, { ...written, args: parsed }];
  const bindings: Binding[] = [];
  let callId = progress.entry.id;
  for (const owner of turn.lineage) {
    const { machine, session } = owner;
    const rules = rulesCovering(machine, readings, session.variables);
    if ("allowed" in rules) return rules;
    bindings.push(...rules.map((rule) => ({ rule, workflow: machine.slug, owner, callId })));
    if (owner.caller) callId = owner.caller.callId;
    else if (session.parent?.ruled?.includes(tool)) {
      const remedy = `Go on from '${session.parent.sessionId}' instead`;
      return refuse("rule.failed", `a caller's rule covers '${tool}', and that caller is no longer waiting. ${remedy}`);
    }
  }
  return bindings;
}

/** Limits, checks and people, in that order. Nothing is counted yet. */
async function examine(
  call: AllowedCall,
  bindings: Binding[],
  input: Record<string, unknown>,
  limited: Limited | Refusal,
): Promise<Refusal | "stopped" | undefined> {
  const { turn, caller, progress } = call;
  const confirm = nextToAsk(
    progress,
    bindings.flatMap(({ rule }) => rule.confirm ?? []),
  );
  // It is examined when its turn comes, so that its summary takes in what the calls before it have done.
  if (confirm && canWait(call) && askedCall(turn.session)) return "stopped";
  const exceeded = "rule" in limited ? limited : await wouldExceed(turn, limited);
  if (exceeded) return exceeded;

  const shown = progress.confirmation?.shown;
  const summaries = new Set<string>();
  for (const { rule, owner, callId } of bindings) {
    if (!rule.check) continue;
    const verdict = await runCheck(owner, rule.check, { callId, tool: progress.tool, input, signal: caller.signal });
    if ("rule" in verdict) return shown && verdict.rule === "rule.check" ? stale(verdict.reason) : verdict;
    if (verdict.summary) summaries.add(verdict.summary);
  }
  const summary = summaries.size > 0 ? [...summaries].join("\n") : undefined;
  if (shown && shown.summary !== summary)
    return stale(`${summary ?? "Its checks no longer give a summary."} Make the call again to ask anew`);

  const isConfirmed = bindings.some(({ rule }) => rule.confirm);
  const doubled = isConfirmed ? undefined : repeatRefusal(turn, caller.scope, progress.tool, call.input);
  if (doubled) return doubled;

  if (!confirm) return undefined;
  if (!canWait(call)) {
    const remedy = "the agent must make this call itself";
    return refuse(
      "confirm.unavailable",
      `a person must confirm it, and a script, hook or grader cannot wait; ${remedy}`,
    );
  }
  const asker = bindings.find(({ rule }) => rule.confirm && askedOf(rule.confirm) === askedOf(confirm));
  const rule = asker?.owner === turn ? asker.rule.field : undefined;
  turn.journal.record([{ type: "ask", id: progress.entry.id, args: call.input, summary, confirm, rule }]);
  return "stopped";
}

/** A call that was counted stays so, unless it is known never to have had an effect. */
export function giveBackCount(call: AllowedCall): void {
  const { cleared, effect, result } = call.progress;
  const didNothing = (result?.blocked || result?.undone) && (effect?.outcome ?? "not-done") === "not-done";
  if (cleared?.counted && didNothing) call.turn.journal.giveBack(hashOf(idempotencyKeyOf(call)));
}

function stale(now: string): Refusal {
  return refuse("confirm.stale", `things changed before the call was confirmed. Now: ${now}`);
}

/** Only an agent's own call can park its session, and a child's only if each call above it is an agent's too. */
function canWait({ turn, progress }: AllowedCall): boolean {
  const isAgents = ({ session: { work } }: Turn, id: string): boolean => !work.run && !work.calls.get(id)?.entry.made;
  const above = turn.lineage.flatMap(({ caller }) => caller ?? []);
  return isAgents(turn, progress.entry.id) && above.every((each) => isAgents(each.turn, each.callId));
}

async function wouldExceed(turn: Turn, { tally, refusals }: Limited): Promise<Refusal | undefined> {
  if (tally.ceilings.length === 0) return undefined;
  return refusals[(await fromStore(turn, turn.host.store.exceededBy(tally))) ?? -1];
}

/** An outage halts the turn, so that it is not stored as the call's answer. */
async function fromStore<Result>({ journal }: Turn, reading: Promise<Result>): Promise<Result> {
  try {
    return await journal.clock.stoppedFor(reading);
  } catch (error) {
    if (isOutage(error)) journal.halt(error);
    throw error;
  }
}

/** Counts the call in the commit that stores its intent. Only a call that loses a race is refused here. */
async function clear(call: AllowedCall, limited: Limited | Refusal): Promise<Refusal | "stopped" | undefined> {
  const { turn, progress } = call;
  if ("rule" in limited) return limited;
  call.caller.signal.throwIfAborted();
  if (!beginEffect(call)) return "stopped";
  const counted = limited.tally.ceilings.length > 0;
  if (!progress.cleared) turn.journal.record([{ type: "cleared", id: progress.entry.id, ...(counted && { counted }) }]);
  if (!counted) return undefined;

  const counting = turn.journal.count(limited.tally);
  await storeIntent(call);
  return limited.refusals[counting.exceeded ?? -1];
}
