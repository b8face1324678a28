import { areaOf, longestPrefix, SKILLS } from "./paths.js";
import type { PathAccess, Refusal, Scope } from "./scope.js";
import { reachOf } from "./surface.js";

export function refuse(rule: string, reason: string): Refusal {
  return { allowed: false, rule, reason };
}

export function refuseLink(path: string): Refusal {
  return refuse("path.link", `'${path}' leads outside what its mount serves`);
}

/** Why the area, skill or mount that a canonical path lies in rules out that use of it. No grant overrides this. */
export function refuseArea(scope: Scope, path: string, access: PathAccess): Refusal | undefined {
  const { skills, mounts } = reachOf(scope);
  const area = areaOf(path);
  if (area === "unreachable") {
    return refuse("path.unreachable", `'${path}' is in an area that no tool can reach; keep files under scratchpad/`);
  }
  if (area === "skills" && path !== SKILLS) {
    const [top, slug = ""] = path.split("/", 2);
    if (top !== SKILLS || !skills.has(slug)) {
      const enabled = Array.from(skills, (skill) => `${SKILLS}/${skill}/`).join(", ") || "none";
      return refuse("skill.not-enabled", `'${path}' is not in a skill that is enabled here (enabled: ${enabled})`);
    }
  }
  const mount = longestPrefix(path, (prefix) => scope.host.mounts.has(prefix));
  if (mount !== undefined && !mounts.has(mount)) {
    return refuse("mount.not-enabled", `the mount '${mount}' is not enabled here`);
  }
  if (access !== "write" && access !== "remove") return undefined;
  const remedy = "write under scratchpad/ instead";
  // Of the read-only areas, the host can open AGENTS.md alone, by mounting it.
  if (area === "skills" || (area === "read-only" && !mounts.get(path)))
    return refuse("path.read-only", `'${path}' is read-only; ${remedy}`);
  if (mount !== undefined && !mounts.get(mount)) {
    return refuse("mount.read-only", `the mount '${mount}' is read-only here; ${remedy}`);
  }
  return undefined;
}

const BLOCKED = "[workflow] BLOCKED:";

/** What a model reads, and a script's promise rejects with, when a call is refused. */
export function blockedText({ rule, reason }: Pick<Refusal, "rule" | "reason">): string {
  return `${BLOCKED} (${rule}) ${reason}`;
}

export function isBlockedText(text: string): boolean {
  return text.startsWith(BLOCKED);
}
