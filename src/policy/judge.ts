import { messageOf } from "../base/errors.js";
import { shorten } from "../base/text.js";
import { nearest } from "../spec/suggest.js";
import { FILE_TOOLS } from "../spec/tool-names.js";
import { refuse, refuseArea, refuseLink } from "./areas.js";
import { type Guard, guardOf, isBare } from "./guard.js";
import { type Call, covers, grantsArgument, grantsBounds, refuseDenied, type UsedPath } from "./matching.js";
import { canonicalPath, isOpenPath, SKILLS } from "./paths.js";
import type { Refusal, Scope, Variables, Verdict } from "./scope.js";
import { grantLine, names, pathArgumentsOf, reachOf } from "./surface.js";
import { plainValues } from "./variables.js";

export { pathGate } from "./path-gate.js";
export { denialsFor } from "./surface.js";

/** What a canonical path resolves to through links: `null` when it leaves its mount, nothing when it is itself. */
type RealPath = (path: string) => string | null | undefined;

/** The tools whose `path` is the root when it is left out. */
const ROOTED_TOOLS: ReadonlySet<string> = new Set(["ls", "glob", "grep"]);

/** Decides one call, whoever makes it. The first rule that refuses gives the verdict. */
export function judge(
  scope: Scope,
  { tool, args }: { tool: string; args: Record<string, unknown> },
  variables: Variables,
  realPath?: RealPath,
): Verdict {
  const call = refuseUnoffered(scope, tool) ?? readCall(scope, tool, args, realPath);
  if ("rule" in call) return call;
  const refusal =
    refuseScript(call) ??
    refuseForbidden(scope, call, variables) ??
    refuseUngranted(scope, call, variables) ??
    refuseByHost(scope, call, variables);
  return refusal ?? { allowed: true, args: call.args };
}

function refuseUnoffered(scope: Scope, tool: string): Refusal | undefined {
  const { surface, denials } = reachOf(scope);
  if (surface.includes(tool)) return undefined;
  const denial = denials.find(({ entry }) => names(entry, tool) && isBare(entry));
  if (denial) return refuseDenied(tool, denial);
  const name = shorten(tool, 100);
  const where = scope.role === "hook" ? "to a hook" : `in the state '${scope.state.slug}'`;
  const meant = nearest(name, surface);
  const remedy = meant ? `did you mean '${meant}'?` : "use one of the tools that you are offered";
  return refuse("tool.not-granted", `'${name}' is not available ${where}; ${remedy}`);
}

/** Canonicalises the declared paths of a call, and holds each to the rules of its area. */
export function readCall(
  scope: Scope,
  tool: string,
  given: Record<string, unknown>,
  realPath?: RealPath,
): Call | Refusal {
  let args = given;
  const paths: UsedPath[] = [];
  for (const [argument, access] of Object.entries(pathArgumentsOf(scope, tool))) {
    const value = Object.hasOwn(given, argument) ? given[argument] : undefined;
    if (value === undefined || value === null) {
      if (ROOTED_TOOLS.has(tool)) paths.push({ argument, path: "" });
      continue;
    }
    const checked: string[] = [];
    for (const written of Array.isArray(value) ? value : [value]) {
      if (typeof written !== "string") return refuse("path.invalid", `'${argument}' must be a path, as a string`);
      const canonical = canonicalPath(written);
      if ("problem" in canonical) return refuse("path.invalid", canonical.problem);
      const { path } = canonical;
      // The disk is not asked about a path that its name alone rules out.
      const named = refuseArea(scope, path, access);
      if (named) return named;
      paths.push({ argument, path });
      checked.push(path || ".");

      const real = realPath?.(path);
      if (real === null) return refuseLink(path);
      if (real === undefined || real === path) continue;
      const linked = refuseArea(scope, real, access);
      if (linked) return linked;
      paths.push({ argument, path: real });
    }
    args = { ...args, [argument]: Array.isArray(value) ? checked : checked[0] };
  }
  return { tool, args, paths };
}

function refuseScript({ tool, paths }: Call): Refusal | undefined {
  if (tool !== "archmax_run" || paths.every(({ path }) => path.startsWith(`${SKILLS}/`))) return undefined;
  return refuse("script.outside-skill", "archmax_run runs only the scripts of an enabled skill, under skills/");
}

function refuseForbidden(scope: Scope, call: Call, variables: Variables): Refusal | undefined {
  for (const denial of reachOf(scope).denials) {
    const covered = names(denial.entry, call.tool) && covers(denial, call, variables);
    if (covered) return covered === true ? refuseDenied(call.tool, denial) : covered;
  }
  return undefined;
}

function refuseUngranted(scope: Scope, call: Call, variables: Variables): Refusal | undefined {
  const grants = reachOf(scope).grants.get(call.tool) ?? [];
  if (grants.length === 0) return undefined;
  const isOpen = (path: string): boolean => FILE_TOOLS.includes(call.tool) && isOpenPath(path);
  const hasPaths = call.paths.length > 0;
  if (hasPaths && call.paths.every(({ path }) => isOpen(path))) return undefined;

  const guards: Guard[] = [];
  for (const grant of grants) {
    const guard = guardOf(grant, variables);
    if ("rule" in guard) return guard;
    guards.push(guard);
  }
  const granted = guards.some(
    (guard) =>
      guard.args.every(([name, globs]) => grantsArgument(call, name, globs, isOpen)) &&
      grantsBounds(call, guard) &&
      (!guard.paths || (hasPaths && call.paths.every(({ path }) => isOpen(path) || guard.paths?.path(path)))),
  );
  return granted
    ? undefined
    : refuse("tool.arguments", `these arguments are not granted. ${grantLine(scope, call.tool)}`);
}

function refuseByHost({ machine, state, host }: Scope, call: Call, variables: Variables): Refusal | undefined {
  for (const rule of host.rules) {
    try {
      // Each rule gets copies, so that none can change what the others judge or what the tool receives.
      const reason: unknown = rule.deny({
        workflow: machine.slug,
        state: state.slug,
        tool: call.tool,
        args: structuredClone(call.args),
        get variables() {
          return structuredClone(plainValues(variables));
        },
      });
      if (reason instanceof Promise) {
        reason.catch(() => {});
        return refuse(rule.id, "the rule answered with a promise; a policy rule must be synchronous");
      }
      if (reason || reason === "")
        return refuse(rule.id, (typeof reason === "string" && reason) || "the host refuses it");
    } catch (error) {
      return refuse(rule.id, `the rule failed: ${messageOf(error)}`);
    }
  }
  return undefined;
}
