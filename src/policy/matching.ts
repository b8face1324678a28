import { describeNarrowing } from "../spec/describe-rule.js";
import type { Bounds } from "../spec/machine.js";
import { valueAt } from "../spec/references.js";
import { refuse } from "./areas.js";
import { type Globs, type Guard, guardOf, isBare, isScalar, type Listed, matchesScalar } from "./guard.js";
import type { Refusal, Variables } from "./scope.js";

/** A call whose declared paths are canonical. */
export interface Call {
  tool: string;
  args: Record<string, unknown>;
  /** Every path that it uses, and every path that a link among them leads to. */
  paths: UsedPath[];
}

export interface UsedPath {
  argument: string;
  path: string;
}

export function grantsArgument(call: Call, name: string, globs: Globs, isOpen: (path: string) => boolean): boolean {
  if (!Object.hasOwn(call.args, name)) return false;
  const paths = call.paths.filter(({ argument }) => argument === name);
  if (paths.length > 0) return paths.every(({ path }) => isOpen(path) || globs.path(path));
  const grants = (value: unknown): boolean => isScalar(value) && matchesScalar(globs, value);
  const value = call.args[name];
  return Array.isArray(value) ? value.length > 0 && value.every(grants) : grants(value);
}

export function deniesArgument(call: Call, name: string, globs: Globs): boolean {
  const paths = call.paths.filter(({ argument }) => argument === name);
  if (paths.length > 0) return paths.some(({ path }) => globs.path(path));
  const pending = Object.hasOwn(call.args, name) ? [call.args[name]] : [];
  for (const value of pending) {
    if (Array.isArray(value)) for (const element of value) pending.push(element);
    else if (isScalar(value) ? matchesScalar(globs, value) : value !== null && value !== undefined) return true;
  }
  return false;
}

/** A grant holds only for numbers within its bounds. */
export function grantsBounds({ args }: Pick<Call, "args">, { bounds }: Guard): boolean {
  return bounds.every(([name, range]) => isWithin(valueAt(args, [name]), range) === true);
}

/** A denial or a rule holds also for a value that is missing or no number. */
export function deniesBounds({ args }: Pick<Call, "args">, { bounds }: Guard): boolean {
  return bounds.every(([name, range]) => isWithin(valueAt(args, [name]), range) !== false);
}

/** Nothing for a value that is no number. */
function isWithin(value: unknown, { minimum = -Infinity, maximum = Infinity }: Bounds): boolean | undefined {
  if (typeof value !== "number" || !Number.isFinite(value)) return undefined;
  return value >= Number(minimum) && value <= Number(maximum);
}

/**
 * Whether a denial, or a rule, covers a call of its tool. One whose globs are for arguments that the call does not
 * have is not evaluated, so its references cannot fail.
 */
export function covers(listed: Listed, call: Call, variables: Variables): boolean | Refusal {
  const { entry } = listed;
  const isGiven = (name: string): boolean =>
    Object.hasOwn(call.args, name) || call.paths.some(({ argument }) => argument === name);
  if ((entry.paths && call.paths.length === 0) || !Object.keys(entry.args ?? {}).every(isGiven)) return false;
  const guard = guardOf(listed, variables);
  if ("rule" in guard) return guard;
  const { args, paths } = guard;
  return (
    args.every(([name, globs]) => deniesArgument(call, name, globs)) &&
    deniesBounds(call, guard) &&
    (!paths || call.paths.some(({ path }) => paths.path(path)))
  );
}

export function refuseDenied(tool: string, { entry, list }: Listed): Refusal {
  const remedy = "do not try it another way";
  if (entry.field.startsWith("guarantees.")) {
    return refuse("tool.forbidden", `a guarantee covers '${tool}', so a hook may call it only if its source names it`);
  }
  // An inherited entry is not quoted: it may hold the values of a caller's variables.
  if (list === "inherited")
    return refuse("tool.forbidden", `a calling workflow forbids this use of '${tool}'; ${remedy}`);
  const constraint = isBare(entry) ? "" : ` with ${describeNarrowing(entry)}`;
  return refuse("tool.forbidden", `this ${list} forbids '${tool}'${constraint}; ${remedy}`);
}
