import { type Actions, type Assertions, assertionSchemas } from "./case-schema.js";

type Located<Values> = { [Name in keyof Values]: { name: Name; value: Values[Name]; line: number } }[keyof Values];

export type ActionStep = Located<Actions>;
export type AssertionStep = Located<Assertions>;
export type Step = ActionStep | AssertionStep;

export const TURN_ACTIONS: readonly string[] = ["send", "decide", "deliver", "wake"] satisfies (keyof Actions)[];

export function isAssertion(step: Step): step is AssertionStep {
  return Object.hasOwn(assertionSchemas, step.name);
}

export function takesTurn({ name }: Step): boolean {
  return TURN_ACTIONS.includes(name);
}
