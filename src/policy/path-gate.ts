import { blockedText, refuse, refuseArea } from "./areas.js";
import type { Matcher } from "./glob.js";
import { type Guard, guardOf, isBare } from "./guard.js";
import { deniesArgument, deniesBounds, refuseDenied } from "./matching.js";
import { isOpenPath, longestPrefix } from "./paths.js";
import type { PathAccess, Refusal, Scope, Variables } from "./scope.js";
import { grantLine, names, pathArgumentsOf, reachOf } from "./surface.js";

/** The built-in tools that can give away what a file holds, and so pass over one that is denied to `read_file`. */
const REVEALING_TOOLS: ReadonlySet<string> = new Set(["grep", "copy_file", "move_file"]);

type Check = (path: string) => Refusal | undefined;

/**
 * Which canonical paths an allowed call may see or touch as it runs: a listing and a host tool both reach paths that
 * no argument names. Without the call's `args`, a denial of paths binds whatever other arguments it also names.
 */
export function pathGate(
  scope: Scope,
  tool: string,
  variables: Variables,
  args?: Record<string, unknown>,
): (path: string, access: PathAccess) => string | undefined {
  let checks: Check[] | undefined;
  let readChecks: Check[] | undefined;
  return (path, access) => {
    checks ??= [...denialChecks(scope, tool, variables, args), grantCheck(scope, tool, variables)];
    readChecks ??= REVEALING_TOOLS.has(tool) ? denialChecks(scope, "read_file", variables, undefined, true) : [];
    let refusal = refuseArea(scope, path, access);
    for (const check of checks) refusal ??= check(path);
    if (access === "read" || tool === "grep") for (const check of readChecks) refusal ??= check(path);
    return refusal && blockedText(refusal);
  };
}

function denialChecks(
  scope: Scope,
  tool: string,
  variables: Variables,
  args?: Record<string, unknown>,
  byName = false,
): Check[] {
  const declared = Object.keys(pathArgumentsOf(scope, tool));
  return reachOf(scope).denials.flatMap((denial): Check[] => {
    const { entry } = denial;
    if (!(byName ? entry.tool === tool : names(entry, tool)) || isBare(entry)) return [];
    if (!entry.paths && !declared.some((name) => Object.hasOwn(entry.args ?? {}, name))) return [];
    const guard = guardOf(denial, variables);
    if ("rule" in guard) return [() => guard];

    const matchers = pathMatchers(guard, declared);
    const others = guard.args.filter(([name]) => declared.length !== 1 || name !== declared[0]);
    const applies = !args || others.every(([name, globs]) => deniesArgument({ tool, args, paths: [] }, name, globs));
    if (!applies || (args && !deniesBounds({ args }, guard)) || matchers.length === 0) return [];
    const refusal = refuseDenied(tool, denial);
    return [(path) => (matchers.every((matches) => matches(path)) ? refusal : undefined)];
  });
}

function grantCheck(scope: Scope, tool: string, variables: Variables): Check {
  const declared = pathArgumentsOf(scope, tool);
  // A grant to list or search a folder covers what is in it.
  const descends = Object.values(declared).some((access) => access === "list" || access === "search");
  const covers = (matches: Matcher, path: string): boolean =>
    descends ? longestPrefix(path, matches) !== undefined || matches("") : matches(path);

  const ways = (reachOf(scope).grants.get(tool) ?? []).flatMap((grant) => {
    const guard = guardOf(grant, variables);
    return "rule" in guard ? [[() => false]] : [pathMatchers(guard, Object.keys(declared))];
  });
  if (ways.length === 0) return () => undefined;
  const granted = grantLine(scope, tool);
  return (path) =>
    isOpenPath(path) || ways.some((matchers) => matchers.every((matches) => covers(matches, path)))
      ? undefined
      : refuse("tool.arguments", `'${path}' is not granted. ${granted}`);
}

/** An entry's `paths`, and its globs for the tool's path argument when there is just one. */
function pathMatchers({ args, paths }: Guard, declared: string[]): Matcher[] {
  const named = declared.length === 1 ? args.filter(([name]) => name === declared[0]) : [];
  return [...named.map(([, globs]) => globs.path), ...(paths ? [paths.path] : [])];
}
