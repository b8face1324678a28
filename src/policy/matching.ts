import { refuse } from "./areas.js";
import { type Globs, isBare, isScalar, type Listed, matchesScalar } from "./guard.js";
import type { Refusal } from "./scope.js";
import { describeEntry } from "./surface.js";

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

export function refuseDenied(tool: string, { entry, list }: Listed): Refusal {
  const remedy = "do not try it another way";
  if (entry.field.startsWith("guarantees.")) {
    return refuse("tool.forbidden", `a guarantee covers '${tool}', so a hook may call it only if its source names it`);
  }
  // An inherited entry is not quoted: it may hold the values of a caller's variables.
  if (list === "inherited")
    return refuse("tool.forbidden", `a calling workflow forbids this use of '${tool}'; ${remedy}`);
  const constraint = isBare(entry) ? "" : ` with ${describeEntry(entry)}`;
  return refuse("tool.forbidden", `this ${list} forbids '${tool}'${constraint}; ${remedy}`);
}
