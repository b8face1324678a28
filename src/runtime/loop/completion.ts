import { plainValues } from "../../policy/variables.js";
import { end, note, routeFailure } from "../../session/moves.js";
import { isTerminal } from "../../session/next-step.js";
import type { Entry } from "../../session/records.js";
import { listIssues, signatureIssues } from "../../session/signature-issues.js";
import { runHooks } from "../calls/hooks.js";
import type { Turn } from "../turn.js";

/** Completes the turn, if a terminal state's `after` hooks pass and the trigger's returns hold. */
export async function complete(turn: Turn): Promise<Entry[]> {
  const { session, state, trigger } = turn;
  const refusal = isTerminal(state) ? await runHooks(turn, state, "after") : undefined;
  if (session.visit.failure !== undefined) return routeFailure(state, session.visit.failure);
  if (refusal?.verdict === "veto") {
    return [end({ kind: "rejected", reason: `a hook refused to let '${state.slug}' finish: ${refusal.reason}` })];
  }
  if (refusal?.verdict === "correct" && state.type === "agent") return [note("hook", refusal.reason)];
  if (refusal) return routeFailure(state, refusal.reason);
  if (!trigger?.returns.length) return [end({ kind: "completed" })];

  const values = plainValues(session.variables);
  const found = await signatureIssues(trigger.returns, values, {
    now: turn.host.now(),
    files: () => turn.runtimeFiles(),
  });
  // A child's caller is told what is unset, and decides what to do about it.
  const issues = session.parent ? found.filter(({ kind }) => kind !== "missing") : found;
  if (issues.length > 0) {
    const reason = `the session finished in '${state.slug}' without what the trigger '${trigger.id}' returns: ${listIssues(issues)}`;
    return [end({ kind: "rejected", reason })];
  }
  const set = trigger.returns.filter(({ name }) => session.variables.has(name));
  return [end({ kind: "completed", returns: Object.fromEntries(set.map(({ name }) => [name, values[name]])) })];
}
