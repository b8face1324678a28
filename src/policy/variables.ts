import { limits } from "../base/limits.js";
import { shorten } from "../base/text.js";
import type { Machine, State, Trigger } from "../spec/machine.js";
import { isVariableName } from "../spec/references.js";
import { signatureValueIssues } from "../spec/signature.js";
import type { Variable, Variables } from "./scope.js";

const TITLE_CHARACTERS = 200;

interface Writer {
  machine: Machine;
  state: State;
  /** The trigger whose `returns` the session owes. */
  trigger: Trigger | undefined;
  variables: Variables;
  now: number;
}

/** What a state's write sets. It is all or nothing, and a refusal names every variable at fault. */
export function checkWrite(
  writer: Writer,
  values: Record<string, unknown>,
  lock: boolean,
): { set: Record<string, Variable> } | { problem: string } {
  const given = definedEntries(values);
  const problems = given.flatMap(([name, value]) => valueProblem(name, value) ?? lockProblem(writer, name, lock) ?? []);
  const { trigger, now } = writer;
  if (trigger && problems.length === 0) {
    const written = trigger.returns.filter(({ name }) => Object.hasOwn(values, name));
    for (const { message } of signatureValueIssues(written, values, { now })) {
      problems.push(`${message} (a return of the trigger '${trigger.id}')`);
    }
  }
  if (problems.length > 0) return { problem: `Nothing was written: ${summary(problems)}` };
  const variableOf = (name: string, value: unknown): Variable =>
    name === "title" ? titleOf(value) : lock ? { value, lock: "state" } : { value };
  return { set: Object.fromEntries(given.map(([name, value]) => [name, variableOf(name, value)])) };
}

/** Why a host's seeds cannot be used, if they cannot. */
export function checkSeeds(values: unknown): string | undefined {
  if (!isPlainObject(values)) return "variables must be an object that maps names to JSON values";
  const problems = definedEntries(values).flatMap(([name, value]) => valueProblem(name, value) ?? []);
  return problems.length > 0 ? summary(problems) : undefined;
}

/** The variables that checked seeds change. A seed that repeats what the host has already locked changes nothing. */
export function seed(
  trigger: Trigger | undefined,
  variables: Variables,
  values: Record<string, unknown>,
): Record<string, Variable> {
  const changes: [string, Variable][] = [];
  for (const [name, given] of definedEntries(values)) {
    const held = variables.get(name);
    // A copy, so that the host cannot change a locked value through an object that it kept.
    const value: unknown = typeof given === "object" ? JSON.parse(JSON.stringify(given)) : given;
    if (name === "title" || trigger?.returns.some((entry) => entry.name === name)) {
      if (!held) changes.push([name, name === "title" ? titleOf(value) : { value }]);
    } else if (held?.lock !== "host" || !sameJson(held.value, value)) {
      changes.push([name, { value, lock: "host" }]);
    }
  }
  return Object.fromEntries(changes);
}

export function plainValues(variables: Variables): Record<string, unknown> {
  return Object.fromEntries(Array.from(variables, ([name, { value }]) => [name, value]));
}

/** Whether two JSON values are equal, in whatever order their keys come. */
export function sameJson(left: unknown, right: unknown): boolean {
  if (typeof left !== "object" || typeof right !== "object" || left === null || right === null) return left === right;
  const members = Object.entries(left);
  return (
    Array.isArray(left) === Array.isArray(right) &&
    members.length === Object.keys(right).length &&
    members.every(([key, member]) => Object.hasOwn(right, key) && sameJson(member, Reflect.get(right, key)))
  );
}

/** As in JSON, a member that is `undefined` is not there. */
function definedEntries(values: object): [string, unknown][] {
  return Object.entries(values).filter(([, value]) => value !== undefined);
}

function summary(problems: string[]): string {
  return shorten(problems.join("; "), 2000);
}

function titleOf(value: unknown): Variable {
  return { value: String(value).trim() };
}

function valueProblem(name: string, value: unknown): string | undefined {
  if (!isVariableName(name)) {
    return `'${shorten(name, 100)}' is not a variable name: use snake_case, starting with a lower-case letter`;
  }
  if (name === "trigger") return "'trigger' is set by the runtime and is always locked";
  if (name === "title" && !isTitle(value)) return `'title' must be one line of 1 to ${TITLE_CHARACTERS} characters`;
  const problem = jsonProblem(value);
  return problem && `'${name}' ${problem}`;
}

function isTitle(value: unknown): boolean {
  const title = typeof value === "string" ? value.trim() : "";
  const fits = title.length <= 2 * TITLE_CHARACTERS && Array.from(title).length <= TITLE_CHARACTERS;
  return title !== "" && fits && !/[\n\v\f\r\u0085\u2028\u2029]/.test(title);
}

function lockProblem({ machine, state, variables }: Writer, name: string, lock: boolean): string | undefined {
  const held = variables.get(name)?.lock;
  if (held) return `'${name}' is locked${held === "host" ? " by the host" : ""} and cannot be changed`;
  if (machine.inputOnlyVariables.has(name)) return `'${name}' is an input, which only the host can set`;
  const owner = machine.variableOwners.get(name);
  if (owner === undefined) return undefined;
  if (owner !== state.slug) return `'${name}' is locked to the state '${owner}', which alone may write it`;
  return lock ? `'${name}' is already locked to this state; write it without lock` : undefined;
}

function jsonProblem(root: unknown): string | undefined {
  const tooLarge = `is larger than the limit of ${limits.variableChars} characters of JSON`;
  // A lower bound on the JSON's length, which stops the walk early, also where one object is shared many times.
  let size = 0;
  function visit(value: unknown, depth: number): string | undefined {
    size += typeof value === "string" ? value.length + 1 : 1;
    if (size > limits.variableChars) return tooLarge;
    if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) {
      return undefined;
    }
    if (!Array.isArray(value) && !isPlainObject(value)) return `holds ${describe(value)}, which is not JSON`;
    if (depth > limits.jsonDepth) return `is circular, or nested more than ${limits.jsonDepth} levels deep`;
    for (const member of Array.isArray(value) ? value : definedEntries(value).flat()) {
      const problem = visit(member, depth + 1);
      if (problem) return problem;
    }
    return undefined;
  }
  return visit(root, 1) ?? (JSON.stringify(root).length > limits.variableChars ? tooLarge : undefined);
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function describe(value: unknown): string {
  if (typeof value === "number" || value === undefined) return String(value);
  return `a ${typeof value === "object" ? value?.constructor?.name : typeof value}`;
}
