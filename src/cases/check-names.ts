// The states that a case names, against those that its workflow has.

import type { FieldPath, Report } from "../spec/diagnostics.js";
import type { Definition } from "../spec/machine.js";
import { didYouMean } from "../spec/suggest.js";
import type { CaseDocument } from "./case-schema.js";
import { JUDGE_KEY } from "./scripted-model.js";

/**
 * A misspelt state would let `trail: { to, count: 0 }` pass for ever. These are warnings, so that renaming a state
 * fails the cases that reach it and still lets the others run.
 */
export function checkNames({ model = {}, steps = [] }: CaseDocument, definition: Definition, report: Report): void {
  const own = [...definition.machine.states.keys()];
  const children = [...descendantsOf(definition)].map(({ machine }) => machine);
  const anyState = [...own, ...children.flatMap(({ states }) => [...states.keys()])];
  const childKeys = children.flatMap(({ slug, states }) => Array.from(states.keys(), (state) => `${slug}/${state}`));

  function among(name: string | undefined, known: string[], path: FieldPath): void {
    if (name === undefined || known.includes(name)) return;
    report("warning", path, `There is no state '${name}'. ${didYouMean(name, known, "Name one of the workflow's.")}`);
  }
  const confirms = [definition.machine, ...children].some(({ rules }) => rules.some(({ confirm }) => confirm));

  for (const key of Object.keys(model)) among(key, [...own, ...childKeys, JUDGE_KEY], ["model", key]);
  for (const [index, { reachedState, trail, parked, decide }] of steps.entries()) {
    among(reachedState, own, ["steps", index, "reachedState"]);
    among(trail?.to, own, ["steps", index, "trail", "to"]);
    among(decide?.to, [...anyState, ...(confirms ? ["approve", "reject"] : [])], ["steps", index, "decide", "to"]);
    if (typeof parked === "object") among(parked.state, anyState, ["steps", index, "parked", "state"]);
  }
}

function descendantsOf({ children }: Definition, found = new Set<Definition>()): Set<Definition> {
  for (const child of children.values()) {
    if (!found.has(child)) descendantsOf(child, found.add(child));
  }
  return found;
}
