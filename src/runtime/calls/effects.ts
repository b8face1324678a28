// What stands between an allowed call and its effect: the guarantees of its session and of every caller above, and
// what an earlier try at the same call has left behind.
import { refuse } from "../../policy/areas.js";
import { Callers } from "../../policy/callers.js";
import type { Refusal, Scope } from "../../policy/scope.js";
import { pathArgumentsOf } from "../../policy/surface.js";
import { sameJson } from "../../policy/variables.js";
import { approvalsOf } from "../../session/approvals.js";
import { useOfEffect } from "../../session/effects.js";
import { frozenAmong, refuseFrozen, refuseState, refuseTool } from "../../session/guarantees.js";
import type { CallProgress, Effect } from "../../session/session.js";
import type { Definition } from "../../spec/machine.js";
import { isBuiltIn, READING_TOOLS } from "../../spec/tool-names.js";
import { advance } from "../../tools/controls/advance.js";
import { setVariables } from "../../tools/controls/set-variables.js";
import { isDrivenByModel, type Turn } from "../turn.js";
import { type AllowedCall, storedAnswer } from "./results.js";

export const OUTCOME_UNKNOWN =
  "so its outcome is unknown. It was not run again. Check whether it took effect before you repeat it.";

interface Judged {
  tool: string;
  args: Record<string, unknown>;
  /** What it would count as against an approval. */
  use: string;
}

/** Asked when a call is made, and again as it begins, since another may have begun in between. */
export function guaranteeRefusal(turn: Turn, scope: Scope, call: Judged): Refusal | undefined {
  const { session, machine } = turn;
  if (machine.guarantees.length === 0 && !session.parent) return undefined;
  const { tool, args } = call;
  const isCounted = !isReadOnly(turn, tool);

  for (const each of turn.lineage) {
    const use = each === turn ? call.use : useAbove(turn, call.use);
    const refusal = refuseTool(each.session, each.machine, tool, isCounted ? use : undefined);
    if (refusal) return refusal;
    if (each !== turn && predatesGuarantee(turn, each, tool)) {
      const remedy = "Finish without it, so that the caller can start this workflow again";
      return refuse(
        "guarantee.broken",
        `a caller's guarantee on '${tool}' was added after this session began. ${remedy}`,
      );
    }
    const { parent } = each.session;
    if (!each.caller && parent?.guaranteed?.includes(tool)) {
      const remedy = `Go on from '${parent.sessionId}' instead`;
      return refuse(
        "guarantee.broken",
        `a caller's guarantee covers '${tool}', and that caller is no longer waiting. ${remedy}`,
      );
    }
  }
  if (tool === advance.name) return refuseState(session, machine, String(args.to));
  const refusal = isCounted && !isBuiltIn(tool) ? refuseState(session, machine) : undefined;
  return refusal ?? (isDrivenByModel(scope) ? frozenRefusal(turn, scope, call) : undefined);
}

/**
 * A model that hears of a call which never answered will often just make it again, and so may pay twice. A tool that
 * threw has at least said what went wrong, and a later turn has had a person's word.
 */
export function repeatRefusal({ host, session }: Turn, scope: Scope, tool: string, args: unknown): Refusal | undefined {
  const cutOff = session.turn.inDoubt?.find(
    (effect) => effect.tool === tool && effect.error?.includes("outcome is unknown") && sameJson(effect.args, args),
  );
  if (!cutOff || !isDrivenByModel(scope) || host.tools.get(tool)?.idempotent !== false) return undefined;
  const remedy = "Do not try it another way. Say that it must be checked";
  return refuse("call.unsettled", `the same call was cut off in this turn, and may have taken effect. ${remedy}`);
}

/** Such a child's inputs were not frozen, so they may no longer be the facts that were approved above it. */
function predatesGuarantee({ session }: Turn, above: Turn, tool: string): boolean {
  const isCovered = above.machine.guarantees.some((guarantee) => guarantee.tool === tool);
  return isCovered && session.parent?.guaranteed?.includes(tool) === false && approvalsOf(above.session).length > 0;
}

function frozenRefusal(turn: Turn, scope: Scope, { tool, args }: Judged): Refusal | undefined {
  if (tool === setVariables.name) {
    const names = frozenAmong(turn.session, turn.frozen(), Object(args.variables));
    return names.length > 0 ? refuseFrozen(names) : undefined;
  }
  const paths = changedPaths(scope, tool, args).filter((path) => turn.isFrozenFile(path));
  return paths.length > 0 ? refuseFrozen(paths) : undefined;
}

/** The paths that a call's arguments say it will write or remove. */
export function changedPaths(scope: Scope, tool: string, args: Record<string, unknown>): string[] {
  return Object.entries(pathArgumentsOf(scope, tool))
    .flatMap(([name, access]) => (access === "write" || access === "remove" ? (args[name] ?? []) : []))
    .map(String);
}

export function isReadOnly({ host }: Pick<Turn, "host">, tool: string): boolean {
  return host.tools.get(tool)?.readOnly ?? READING_TOOLS.has(tool);
}

/** Call ids repeat from one session to the next. */
export function useAbove({ session }: Pick<Turn, "session">, use: string): string {
  return `${session.uid}-${use}`;
}

/** The same for every try at one call, also in a later run of its code state. */
export function idempotencyKeyOf({ turn, progress }: AllowedCall): string {
  return progress.effect?.idempotencyKey ?? `${turn.session.uid}-${progress.entry.id}`;
}

/** If the call has been tried before and must not be made again, answers it from what is known of that try. */
export function answerAgain({ turn, progress, settle }: AllowedCall): Promise<void> | undefined {
  const { effect, tool, child } = progress;
  if (!effect || child || isBuiltIn(tool) || mayBeMadeAgain(turn, effect)) return undefined;
  if (effect.runningAs !== undefined)
    throw new Error(`The process stopped during this call of ${tool}, ${OUTCOME_UNKNOWN}`);
  if (effect.outcome === "unknown") throw new Error(stillUnknown(effect));
  return storedAnswer(turn, { ...effect.answer }).then(({ text }) => settle({ text }));
}

export function mayBeMadeAgain({ host }: Turn, { tool, outcome, runningAs, settled }: Effect): boolean {
  if (host.tools.get(tool)?.idempotent) return !settled;
  return outcome === "not-done" && runningAs === undefined;
}

function stillUnknown({ id, tool, error }: Effect): string {
  const before = error === undefined ? "was cut off" : `failed (${error})`;
  return `outcome unknown: an earlier run of this state made the same call of ${tool}, which ${before}. It may have taken effect, so it is not made again until 'archmax settle' says what became of the call ${id}`;
}

/**
 * Records that the call starts, which spends its approvals. Says whether it may; if not, it has been answered.
 * Nothing outside may be touched before `storeIntent`.
 */
export function beginEffect(call: AllowedCall): boolean {
  const { turn, caller, progress, input } = call;
  const { tool, entry } = progress;
  if (call.begun) return true;
  if (isBuiltIn(tool) && !guaranteedTools(turn).includes(tool)) return true;
  const refusal = guaranteeRefusal(turn, caller.scope, { tool, args: input, use: progress.use });
  if (refusal) call.settle({ blocked: refusal });
  if (refusal || isReadOnly(turn, tool)) return !refusal;

  call.begun = true;
  turn.journal.record([{ type: "begin", id: entry.id }]);
  tellCallers(turn, progress, "spend");
  return true;
}

/** The callers' records go first, so that a crash between two commits leaves an approval spent and never free. */
export async function storeIntent({ turn, caller, progress }: AllowedCall): Promise<void> {
  turn.acted = true;
  if (isReadOnly(turn, progress.tool)) {
    await turn.journal.commit();
  } else {
    for (const { journal } of approvedCallers(turn)) await journal.flush();
    await turn.journal.flushForEffect(progress.entry.id);
  }
  // A process that froze or was cut off during that commit must not start what its successor has reported as unknown.
  while (!turn.journal.claim.stands() && !caller.signal.aborted) await turn.journal.renewClaim();
  caller.signal.throwIfAborted();
}

/** For a call that had begun, and is now known to have done nothing. Its own session's fold has seen to itself. */
export function giveBack(turn: Turn, progress: CallProgress): void {
  tellCallers(turn, progress, "give-back");
}

function tellCallers(turn: Turn, { effect }: CallProgress, type: "spend" | "give-back"): void {
  if (!effect) return;
  for (const { journal } of approvedCallers(turn)) {
    journal.record([{ type, ...useOfEffect(effect), use: useAbove(turn, effect.use) }]);
  }
}

function approvedCallers(turn: Turn): Turn[] {
  return turn.lineage.slice(1).filter(({ session }) => approvalsOf(session).length > 0);
}

/** The tools that a guarantee of this session, or of one above it, is about. */
export function guaranteedTools({ machine, session, caller }: Turn): string[] {
  const above = caller ? guaranteedTools(caller.turn) : (session.parent?.guaranteed ?? []);
  return [...above, ...machine.guarantees.flatMap(({ tool }) => tool ?? [])];
}

/** Whether a call of `tool`, which starts the child `target`, is an approved call or can lead to one. */
export function leadsToApprovedCall(turn: Turn, tool: string, target: Definition): boolean {
  if (turn.lineage.every(({ session }) => approvalsOf(session).length === 0)) return false;
  const guaranteed = guaranteedTools(turn);
  const callers = Callers.of(target, turn.host.policy.essentialTools, guaranteed);
  return guaranteed.some((each) => each === tool || callers.statesCalling(each).size > 0);
}
