import { limits } from "../base/limits.js";
import { shorten } from "../base/text.js";
import type { PathAccess } from "./scope.js";

export const SCRATCHPAD = "scratchpad";
export const LARGE_RESULTS = "large_tool_results";
export const SKILLS = "skills";
export const PERSONA_FILE = "AGENTS.md";

type Area = "scratchpad" | "skills" | "read-only" | "unreachable";

const AREAS: ReadonlyMap<string, Area> = new Map([
  [SCRATCHPAD, "scratchpad"],
  [SKILLS, "skills"],
  ["agents.md", "read-only"],
  [LARGE_RESULTS, "read-only"],
  ["conversation_history", "read-only"],
  ["checkpoints", "unreachable"],
  ["artifacts", "unreachable"],
  ["_specs", "unreachable"],
  ["workflows", "unreachable"],
]);

/** The path arguments of the built-in tools. */
export const BUILT_IN_PATHS: ReadonlyMap<string, Readonly<Record<string, PathAccess>>> = new Map<
  string,
  Record<string, PathAccess>
>([
  ["ls", { path: "list" }],
  ["read_file", { file_path: "read" }],
  ["write_file", { file_path: "write" }],
  ["edit_file", { file_path: "write" }],
  ["copy_file", { source: "read", destination: "write" }],
  ["move_file", { source: "remove", destination: "write" }],
  ["remove_file", { file_path: "remove" }],
  ["glob", { path: "list" }],
  ["grep", { path: "search" }],
  ["archmax_run", { file_path: "execute" }],
]);

/** The one spelling of a workspace path: `/` between its segments, none empty, `.` or `..`. The root is `""`. */
export function canonicalPath(path: string): { path: string } | { problem: string } {
  if (path.length > limits.pathChars) return { problem: `a path may have at most ${limits.pathChars} characters` };
  if (/\p{Cc}/u.test(path))
    return { problem: `the path ${JSON.stringify(shorten(path, 200))} has a control character` };
  const { resolved, climbs } = resolveSegments(path.split(/[/\\]/));
  return climbs ? { problem: `'${path}' leads out of the workspace; use a path inside it` } : { path: resolved };
}

/** Applies `.` and `..` and drops empty segments. A `..` at the top is dropped too, and reported as `climbs`. */
export function resolveSegments(segments: readonly string[]): { resolved: string; climbs: boolean } {
  const kept: string[] = [];
  let climbs = false;
  for (const segment of segments) {
    if (segment === "..") climbs = kept.pop() === undefined || climbs;
    else if (segment !== "" && segment !== ".") kept.push(segment);
  }
  return { resolved: kept.join("/"), climbs };
}

/** The same for all names that a file system may take for one: it evens out letter case and Unicode forms. */
export function foldName(text: string): string {
  return text.normalize("NFD").toUpperCase().toLowerCase().normalize("NFC");
}

/** The reserved area that a canonical path lies in, in whatever letter case it is named. */
export function areaOf(path: string): Area | undefined {
  const slash = path.indexOf("/");
  const top = slash < 0 ? path : path.slice(0, slash);
  return AREAS.get(top) ?? AREAS.get(foldName(top));
}

/** Whether a canonical path is `folder` or lies below it. */
export function isWithin(path: string, folder: string): boolean {
  return folder === "" || (path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/"));
}

/** Whether a path is one that no grant narrows: the scratchpad, or a result that was too long to be given whole. */
export function isOpenPath(path: string): boolean {
  return isWithin(path, SCRATCHPAD) || isWithin(path, LARGE_RESULTS);
}

/** The part of a canonical path below a folder that it is within. */
export function relativeTo(folder: string, path: string): string {
  return folder === "" ? path : path.slice(folder.length + 1);
}

export function joinPath(folder: string, path: string): string {
  return folder === "" || path === "" ? folder + path : `${folder}/${path}`;
}

/** The longest of a path and the folders above it, the root aside, that passes `test`. */
export function longestPrefix(path: string, test: (prefix: string) => boolean): string | undefined {
  for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) {
    const prefix = path.slice(0, end);
    if (test(prefix)) return prefix;
  }
  return undefined;
}
