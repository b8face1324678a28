// What each type of state must have, and cannot have.
import type { FieldPath, Report } from "./diagnostics.js";
import { parseDuration } from "./duration.js";
import type { Machine, State, StateType } from "./machine.js";
import { valueAt } from "./references.js";
import type { StateDocument, WorkflowDocument } from "./schema.js";
import { didYouMean } from "./suggest.js";
import { isAutomated } from "./tool-names.js";

const HUMAN_ONLY = "Only a human state has this. Add 'type: human', or remove it.";
const NO_MODEL = "A code state makes no model call, so this would mean nothing. Remove it.";
const CODE_ONLY = "Only a code state runs a script. Add 'type: code', or remove it.";

const REFUSED_KEYS: Record<StateType, Record<string, string>> = {
  agent: { script: CODE_ONLY, approvers: HUMAN_ONLY, timeout: HUMAN_ONLY },
  human: { script: CODE_ONLY, locks: "A human state writes no variable, so it can own none. Remove this." },
  grader: {
    script: CODE_ONLY,
    evidence: HUMAN_ONLY,
    approvers: HUMAN_ONLY,
    timeout: HUMAN_ONLY,
    "budget.maxParks": "A grader cannot park. Remove this.",
  },
  code: {
    instructions: NO_MODEL,
    model: NO_MODEL,
    modelOptions: NO_MODEL,
    budget: NO_MODEL,
    evidence: HUMAN_ONLY,
    approvers: HUMAN_ONLY,
    timeout: HUMAN_ONLY,
  },
};

const NOT_ON_A_DECISION = "A person's decision is not held to this. Check it in a code state after this one.";

const IDLE_KEYS: Partial<Record<StateType, Record<string, string>>> = {
  agent: { evidence: HUMAN_ONLY },
  human: { after: NOT_ON_A_DECISION, requires: NOT_ON_A_DECISION },
};

export function checkStates(machine: Machine, document: WorkflowDocument, report: Report): void {
  const owners = new Map<string, string>();
  for (const state of machine.states.values()) {
    const here: Report = (severity, path, message) => report(severity, ["states", state.slug, ...path], message);
    const written = document.states[state.slug] ?? {};
    checkKeys(state, written, here);
    checkEdges(machine, state, here);
    checkHooks(state, written, here);
    if (state.type === "human") checkShownText(written, here);
    for (const [index, name] of state.locks.entries()) {
      const owner = owners.get(name) ?? state.slug;
      owners.set(name, owner);
      if (name === "trigger" || name === "title") {
        here("error", ["locks", index], `'${name}' is the runtime's own, and no state can lock it. Remove it.`);
      } else if (owner !== state.slug) {
        here("error", ["locks", index], `'${name}' is locked by both '${owner}' and '${state.slug}'. Keep one owner.`);
      }
      const asking = [...machine.triggers.values()].find(({ requires }) =>
        requires.some((entry) => entry.name === name),
      );
      if (asking) {
        const remedy = "Have the state copy the input to a name of its own, and lock that.";
        here(
          "error",
          ["locks", index],
          `The trigger '${asking.id}' requires '${name}', but no input can set what a state locks. ${remedy}`,
        );
      }
    }
  }
}

/** Reports a slug that names no state. */
export function findState(machine: Machine, slug: string, path: FieldPath, report: Report): State | undefined {
  const state = machine.states.get(slug);
  if (!state) {
    report("error", path, `There is no state '${slug}'. ${didYouMean(slug, machine.states.keys(), "Declare it.")}`);
  }
  return state;
}

function checkKeys(state: State, written: StateDocument, report: Report): void {
  const { type } = state;
  for (const [severity, keys] of [["error", REFUSED_KEYS[type]] as const, ["warning", IDLE_KEYS[type]] as const]) {
    for (const [key, message] of Object.entries(keys ?? {})) {
      const path = key.split(".");
      if ((valueAt(written, path) ?? undefined) !== undefined) report(severity, path, message);
    }
  }
  if (type === "code" && !state.script) {
    report("error", ["script"], `A code state needs a script. Add 'script: scripts/${state.slug}.js'.`);
  }
  if (type === "grader" || type === "human") {
    const purpose = type === "grader" ? "its criteria" : "what the person must decide";
    if (!state.instructions) report("error", ["instructions"], `A ${type} state needs instructions. Say ${purpose}.`);
    if (state.transitions.length === 0) {
      report("error", ["transitions"], `A ${type} state decides by taking a transition. Add at least one.`);
    }
  }
  if (written.timeout && !parseDuration(written.timeout.after)) {
    report("error", ["timeout", "after"], "This is not a duration. Write it like 30m, 12h or 2d.");
  }
}

/** A model can use a reference that it reads in its instructions, but a person only sees the braces. */
function checkShownText({ instructions, evidence }: StateDocument, report: Report): void {
  const problem = "A reference is not filled in here.";
  if (instructions?.includes("${{")) {
    report("warning", ["instructions"], `${problem} Write the facts to a file, and list it under 'evidence'.`);
  }
  for (const [index, path] of (evidence ?? []).entries()) {
    if (!path.includes("${{")) continue;
    const remedy = "Give a fixed path, or pass this one as the 'evidence' of the archmax_advance that leads here.";
    report("warning", ["evidence", index], `${problem} ${remedy}`);
  }
}

function checkEdges(machine: Machine, state: State, report: Report): void {
  const labels = new Set<string>();
  for (const [index, { to, description, type = "none" }] of state.transitions.entries()) {
    const edge = ["transitions", index];
    const target = findState(machine, to, [...edge, "to"], report);
    if (target && isAutomated(target) && state.type !== "code" && !description) {
      const message = `An edge into the ${target.type} state '${to}' needs a description. Say when to take it.`;
      report("error", [...edge, "description"], message);
    }
    if (state.type !== "human") continue;
    if (target === state) report("error", [...edge, "to"], "A human state cannot lead to itself. Remove this edge.");
    if (type !== "none" && labels.has(type)) {
      report("error", [...edge, "type"], `A human state can have only one '${type}' edge. Relabel this one.`);
    }
    labels.add(type);
  }
  if (state.onError) findState(machine, state.onError, ["on_error"], report);
  if (state.timeout) findState(machine, state.timeout.to, ["timeout", "to"], report);
}

function checkHooks(state: State, written: StateDocument, report: Report): void {
  for (const { hook, path } of writtenHooks(written)) {
    if (hook.rubric !== undefined) report("error", [...path, "rubric"], graderInstead(state));
    else if (!hook.script) report("error", [...path, "script"], "A hook needs a script, such as hooks/check.js.");
  }
}

type WrittenHook = Exclude<NonNullable<StateDocument["before"]>, unknown[]>;

/** A state's hooks, each with its path from the state, whether they were written singly or as lists. */
export function writtenHooks(written: StateDocument): { hook: WrittenHook; path: FieldPath }[] {
  return (["before", "after"] as const).flatMap((phase) => {
    const hooks = written[phase] ?? [];
    return Array.isArray(hooks)
      ? hooks.map((hook, index) => ({ hook, path: [phase, index] }))
      : { hook: hooks, path: [phase] };
  });
}

function graderInstead({ slug, transitions }: State): string {
  return `A rubric hook is not supported. Lead '${slug}' into a grader state instead:
  review-${slug}:
    type: grader
    instructions: <the rubric's criteria>
    transitions:
      - { to: ${transitions[0]?.to ?? "done"}, description: The work meets the criteria. }
      - { to: ${slug}, description: It does not; say what to fix. }`;
}
