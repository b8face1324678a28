// The calls that reach outside the session, and what is known to have become of each.
import { sameJson } from "../policy/variables.js";
import type { ClockTape } from "../sandbox/port.js";
import { isBuiltIn, WORKFLOW_TOOL_PREFIX } from "../spec/tool-names.js";
import { approvalsOf, giveBack, spend } from "./approvals.js";
import type { CallEntry, ResultEntry, SettledEntry, Use } from "./records.js";
import type { Attempt, CallProgress, Effect, Session } from "./session.js";

/** A call that threw, timed out or was cut off, and so may or may not have taken effect. */
export interface UnsettledCall {
  /** What `archmax settle` takes. */
  id: string;
  tool: string;
  args: unknown;
  state: string;
  startedAt: string;
  /** What the tool was given, by which the call can be looked up in the system behind it. */
  idempotencyKey: string;
  /** What its caller was told. Absent where the turn ended first. */
  error?: string;
}

/** A copy, in the order in which the calls began. */
export function unsettledCalls({ effects }: Session): UnsettledCall[] {
  return [...effects.open.values()]
    .filter(({ runningAs }) => runningAs === undefined)
    .map(({ id, tool, args, state, startedAt, idempotencyKey, error }) => ({
      id,
      tool,
      args: JSON.parse(JSON.stringify(args ?? {})),
      state,
      startedAt: new Date(startedAt).toISOString(),
      idempotencyKey,
      ...(error !== undefined && { error }),
    }));
}

export function useOfEffect({ tool, use, idempotencyKey }: Effect): Use {
  return { tool, use, call: idempotencyKey };
}

function effectsOf(attempt: Attempt | undefined): Effect[] {
  return attempt ? [...attempt.made, ...attempt.earlier] : [];
}

export function hasActed(attempt: Attempt | undefined): boolean {
  return effectsOf(attempt).some(({ outcome }) => outcome !== "not-done");
}

/** The times that earlier runs saw before each call that may have had an effect. Those calls may hold them. */
export function clocksOf(attempt: Attempt | undefined): ClockTape[] {
  return effectsOf(attempt).flatMap(({ outcome, clock }) => (clock && outcome !== "not-done" ? [clock] : []));
}

function attemptOf({ work, visit }: Session): Attempt | undefined {
  return work.run?.script === undefined ? undefined : visit.attempt;
}

/** The effect of an earlier run that a call with this tool and these arguments repeats. */
export function effectRepeatedBy(session: Session, tool: string, args: unknown): Effect | undefined {
  const attempt = attemptOf(session);
  if (!attempt || attempt.id === `s${session.counts.steps}`) return undefined;
  const isSame = (effect: Effect): boolean => effect.tool === tool && sameJson(effect.args, args);
  // A script that catches the rejection and tries again has not made the outcome any better known.
  return (
    attempt.earlier.find(isSame) ?? attempt.made.find((effect) => isRepeatedInVain(session, effect) && isSame(effect))
  );
}

function isRepeatedInVain({ counts }: Session, { id, outcome }: Effect): boolean {
  return outcome === "unknown" && !id.startsWith(`s${counts.steps}.`);
}

/**
 * What a new call counts as against an approval. Each call by a model, or by code that a model runs, is a use, and so is
 * each run of a hook. The runs of a code state are one use, as long as each first repeats the calls of those before it.
 */
export function useOfCall(session: Session, { id, made }: CallEntry, tool: string): string {
  if (!made) return id;
  const run = id.slice(0, id.lastIndexOf("."));
  if (made.origin === "hook") return run;
  const attempt = attemptOf(session);
  if (!attempt) return id;
  return attempt.earlier.some((effect) => effect.tool === tool && effect.outcome !== "not-done") ? run : attempt.id;
}

export function applyRun({ visit, counts }: Session): void {
  const { id = `s${counts.steps}`, made = [], earlier = [] } = visit.attempt ?? {};
  visit.attempt = { id, made: [], earlier: [...made, ...earlier], clock: [] };
}

export function applyIntent(session: Session, call: CallProgress): void {
  const { blocked, repeats, waits, made } = call.entry;
  const attempt = attemptOf(session);
  if (attempt && made?.origin === "script" && made.clock?.length) attempt.clock = [...attempt.clock, ...made.clock];
  if (blocked?.rule === "guarantee.broken") session.visit.ungated = true;
  if (blocked) return;
  if (repeats !== undefined && attempt) {
    const index = attempt.earlier.findIndex(({ id }) => id === repeats);
    if (index >= 0) attempt.made.push(...attempt.earlier.splice(index, 1));
    call.effect = attempt.made.findLast(({ id }) => id === repeats);
  }
  call.use = call.effect?.use ?? call.use;
  if (!waits && !isBuiltIn(call.tool)) applyBegin(session, call);
}

export function applyBegin(session: Session, call: CallProgress | undefined): void {
  if (!call) return;
  call.effect ??= newEffect(session, call);
  const { effect } = call;
  if (effect.runningAs !== undefined) cutOff(session, effect);
  if (effect.outcome === "not-done") {
    spend(session, useOfEffect(effect));
    session.effects.standing++;
  }
  effect.runningAs = call.entry.id;
  effect.clock = attemptOf(session)?.clock;
  if (mayNeedSettling(session, effect)) session.effects.open.set(effect.id, effect);
}

function newEffect(session: Session, { entry, tool, args, use }: CallProgress): Effect {
  const { id } = entry;
  const effect: Effect = {
    id,
    tool,
    args: entry.made ? args : (entry.input ?? args),
    state: session.state,
    startedAt: session.updatedAt,
    idempotencyKey: `${session.uid}-${id}`,
    use,
    outcome: "not-done",
  };
  const attempt = isBuiltIn(tool) ? undefined : attemptOf(session);
  if (attempt) {
    // This call may stand in for one that did nothing, so that one is no longer the attempt's to make again.
    attempt.earlier = attempt.earlier.filter((other) => other.tool !== tool || other.outcome !== "not-done");
    attempt.made.push(effect);
  }
  return effect;
}

/** A child lists its own calls. The call that started it matters only where it holds up a script or has used an approval. */
function mayNeedSettling(session: Session, { tool, outcome }: Effect): boolean {
  if (outcome === "done") return false;
  return !tool.startsWith(WORKFLOW_TOOL_PREFIX) || attemptOf(session) !== undefined || approvalsOf(session).length > 0;
}

/** An error leaves the outcome unknown, unless the tool was never reached or has said that it did nothing. */
export function applyOutcome(session: Session, call: CallProgress, result: ResultEntry): void {
  const { effect } = call;
  if (effect?.runningAs !== result.id) return;
  const { error, undone, blocked, text, blob } = result;
  if (!error) {
    effect.answer = { text, blob };
    conclude(session, effect, "done");
  } else if (undone || blocked || hasIdleChild(call)) {
    conclude(session, effect, effect.outcome);
  } else {
    effect.error = text;
    cutOff(session, effect);
  }
}

export function applyUnsent(session: Session, call: CallProgress | undefined): void {
  if (call?.effect?.runningAs !== undefined) conclude(session, call.effect, call.effect.outcome);
}

/** For a turn that ends while calls are running. */
export function cutOffEffects(session: Session): void {
  for (const call of session.work.calls.values()) {
    const { effect } = call;
    if (effect?.runningAs !== call.entry.id) continue;
    if (hasIdleChild(call)) conclude(session, effect, effect.outcome);
    else cutOff(session, effect);
  }
}

/** A child that has parked under a script is left waiting, and so may act yet. */
function hasIdleChild({ child, entry }: CallProgress): boolean {
  return child?.report?.idle === true && !(child.report.parked && entry.made);
}

export function applySettled(session: Session, { id, done, result }: SettledEntry): void {
  const effect = session.effects.open.get(id);
  if (!effect) return;
  effect.settled = done;
  if (done) effect.answer = { text: result ?? "" };
  conclude(session, effect, done ? "done" : "not-done");
}

/** The original settles its own calls. A fork keeps only those that its code state must not make again. */
export function forgetOthersEffects({ effects, visit: { attempt } }: Session): void {
  const kept = new Set(effectsOf(attempt));
  for (const [id, effect] of effects.open) if (!kept.has(effect)) effects.open.delete(id);
}

function cutOff(session: Session, effect: Effect): void {
  conclude(session, effect, effect.outcome === "done" ? "done" : "unknown");
  if (effect.outcome === "unknown") session.turn.inDoubt = [...(session.turn.inDoubt ?? []), effect];
}

function conclude(session: Session, effect: Effect, outcome: Effect["outcome"]): void {
  effect.outcome = outcome;
  effect.runningAs = undefined;
  if (outcome !== "unknown") session.effects.open.delete(effect.id);
  if (outcome !== "not-done") return;
  giveBack(session, useOfEffect(effect));
  session.effects.standing--;
}
