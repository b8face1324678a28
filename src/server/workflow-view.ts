// A workflow as the API shows it. Anyone but an admin gets its triggers and its shape, and nothing that it was told.
import type { Workflow } from "../sdk/workflow.js";
import { describeGuarantee } from "../spec/check-guarantees.js";
import { stopsLoad } from "../spec/diagnostics.js";
import type { State, Trigger } from "../spec/machine.js";
import type { Identity, StateDetail, StateView, TriggerView, WorkflowSummary, WorkflowView } from "./api-types.js";
import type { CatalogEntry } from "./catalog.js";

export function workflowSummary({ slug, workflow, diagnostics }: CatalogEntry): WorkflowSummary {
  if (!workflow) return { slug, disabled: false, status: "invalid", triggers: [] };
  const { title, disabled, triggers } = workflow.machine;
  const status = diagnostics.some(stopsLoad) ? "stale" : "ok";
  return { slug, title, disabled, status, triggers: Array.from(triggers.values(), triggerView) };
}

export function workflowView(entry: CatalogEntry, { role }: Identity): WorkflowView {
  const { workflow } = entry;
  const isAdmin = role === "admin";
  const shown = { ...workflowSummary(entry), diagnostics: isAdmin ? entry.diagnostics : [] };
  if (!workflow) return { ...shown, states: [], guarantees: [] };
  const { states, instructions, guarantees } = workflow.machine;
  return {
    ...shown,
    instructions: isAdmin ? instructions : undefined,
    guarantees: guarantees.map(describeGuarantee),
    states: Array.from(states.values(), (state) =>
      isAdmin ? { ...stateView(state), detail: stateDetail(workflow, state) } : stateView(withoutCriteria(state)),
    ),
  };
}

function triggerView(trigger: Trigger): TriggerView {
  const { id, entry, description, requires, returns, schedule, timezone, connection } = trigger;
  return { id, entry, description, requires, returns, schedule, timezone, connection };
}

function stateView({ slug, type, title, summary, transitions, onError, timeout }: State): StateView {
  return { slug, type, title, summary, transitions, onError, timeout };
}

function withoutCriteria(state: State): State {
  if (state.type !== "grader") return state;
  return { ...state, summary: undefined, transitions: state.transitions.map(({ to }) => ({ to })) };
}

function stateDetail(workflow: Workflow, state: State): StateDetail {
  const { instructions, model, requires, locks, budget, approvers, evidence, script } = state;
  return {
    instructions,
    model,
    ...workflow.reach(state.slug),
    requires,
    locks,
    budget,
    approvers,
    evidence,
    script: script === undefined ? undefined : { path: script, source: workflow.definition.scripts.get(script) ?? "" },
    before: state.before.map((hook) => hook.script),
    after: state.after.map((hook) => hook.script),
  };
}
