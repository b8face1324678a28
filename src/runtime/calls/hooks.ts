import { withheldFrom } from "../../policy/hook-tools.js";
import type { Scope } from "../../policy/scope.js";
import { plainValues } from "../../policy/variables.js";
import type { HookEntry } from "../../session/records.js";
import { hookKey, variablesFor } from "../../session/session.js";
import { messagesOf } from "../../session/views.js";
import type { Hook, State } from "../../spec/machine.js";
import type { Turn } from "../turn.js";
import { runScript } from "./script.js";

type Phase = HookEntry["phase"];

export interface HookContext {
  /** The call or step that runs the hooks. */
  id: string;
  signal: AbortSignal;
  move?: { from: string; to: string; reason: string };
}

export interface HookRefusal {
  verdict: "veto" | "correct" | "error";
  reason: string;
}

/** Runs a state's hooks in order, up to the first that does not pass. A stored verdict is not asked for again. */
export async function runHooks(
  turn: Turn,
  state: State,
  phase: Phase,
  context: HookContext = { id: `s${turn.session.counts.steps}`, signal: turn.signal },
): Promise<HookRefusal | undefined> {
  for (const [index, hook] of state[phase].entries()) {
    const id = `${context.id}.${phase}${index}`;
    const { verdict, reason = "" } =
      turn.session.work.hooks.get(id) ?? (await runHook(turn, state, phase, hook, { ...context, id }));
    if (verdict !== "ok") return { verdict, reason };
  }
  return undefined;
}

async function runHook(turn: Turn, state: State, phase: Phase, hook: Hook, context: HookContext): Promise<HookEntry> {
  const { session } = turn;
  const variables = plainValues(variablesFor(session, context.id));
  const { error, verdict } = await runScript(turn, {
    id: context.id,
    mode: { kind: "hook" },
    file: hook.script,
    source: turn.definition.scripts.get(hook.script) ?? "",
    args: {
      state: state.slug,
      phase,
      trigger: variables.trigger,
      variables,
      messages: messagesOf(session),
      ...context.move,
    },
    scope: scopeFor(turn, hook),
    signal: context.signal,
  });

  const named = { type: "hook", id: context.id, state: state.slug, phase, script: hook.script } as const;
  const failed = (why: string): HookEntry => ({
    ...named,
    verdict: "error",
    reason: `the ${phase} hook ${hook.script} of '${state.slug}' ${why}`,
  });
  let entry: HookEntry;
  if (error !== undefined) entry = failed(`failed: ${error}`);
  else if (!verdict) entry = failed("returned no verdict: it must return ok(), veto(reason) or correct(reason)");
  else if (
    verdict.verdict === "correct" &&
    (session.visit.corrections.get(hookKey(named)) ?? 0) >= hook.maxIterations
  ) {
    entry = failed(`ran out of corrections (max_iterations: ${hook.maxIterations}): ${verdict.reason}`);
  } else entry = { ...named, ...(verdict.verdict === "ok" ? { verdict: "ok" } : verdict) };
  turn.journal.record([entry]);
  return entry;
}

/** What is withheld from a hook is withheld from the workflows that it calls too, as an inherited denial is. */
function scopeFor(turn: Turn, hook: Hook): Scope {
  const scope = turn.scope("hook");
  const withheld = withheldFrom(turn.definition, hook);
  if (withheld.length === 0) return scope;
  return { ...scope, inherited: { ...scope.inherited, tools: [...scope.inherited.tools, ...withheld] } };
}
