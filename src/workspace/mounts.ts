import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { ConfigurationError } from "../base/errors.js";
import { quoted } from "../base/text.js";
import {
  areaOf,
  canonicalPath,
  foldName,
  joinPath,
  longestPrefix,
  PERSONA_FILE,
  relativeTo,
  SKILLS,
} from "../policy/paths.js";
import type { MountBackend, Mounts } from "../tools/files/mounts.js";
import { lookalikeOf } from "./folders.js";
import { type LocalBackend, localBackend, pathBelow, realPathOf } from "./local-backend.js";

export type { MountBackend, MountEntry } from "../tools/files/mounts.js";

interface MountAccess {
  /** Whether a state reaches the mount only where a `mounts` list names it. Default: `false`. */
  governed?: boolean;
  /** Default: `true`. */
  readOnly?: boolean;
}

/** What is served under a prefix: a local folder or file, relative to the workspace folder, or the host's own storage. */
export type MountOption = string | (MountAccess & { path: string }) | (MountAccess & { backend: MountBackend });

const OPTION_KEYS = ["path", "backend", "governed", "readOnly"];

/** The entries of a workspace folder that no mount serves. */
const PRIVATE_NAME = /^(\.env(\..*)?|\.context-keys|archmax\.config\..*|sessions|workflows)$/s;

/** The entries that have mounts of their own, whose rules a mount around them must not undo. */
const SEPARATE_NAME = /^(skills|agents\.md)$/;

export function openMounts(
  rootDir: string,
  mounts: Record<string, MountOption> | undefined,
  skills: Iterable<string>,
): Mounts {
  const root = realPathOf(rootDir) ?? resolve(rootDir);
  const isPrivate = entryTest(root, PRIVATE_NAME);
  const isSeparate = entryTest(root, SEPARATE_NAME);
  const policy = new Map<string, Required<MountAccess>>();
  const backends = new Map<string, MountBackend>();
  const locals = new Map<string, LocalBackend>();

  function mountLocal(prefix: string, real: string, hides: (file: string) => boolean): void {
    const backend = localBackend(prefix, real, hides);
    locals.set(prefix, backend);
    backends.set(prefix, backend);
  }

  // A file system that ignores letter case finds such a file, so the persona would go missing only once it is deployed.
  const misnamed = realPathOf(join(root, PERSONA_FILE)) === undefined && lookalikeOf(root, PERSONA_FILE);
  if (misnamed && misnamed !== PERSONA_FILE) {
    throw new ConfigurationError(`${misnamed} is not read under that name. Rename it to ${PERSONA_FILE}.`);
  }
  for (const prefix of [PERSONA_FILE, ...Array.from(skills, (slug) => `${SKILLS}/${slug}`)]) {
    const real = realPathOf(join(root, prefix));
    if (real === undefined || isPrivate(real)) continue;
    mountLocal(prefix, real, isPrivate);
    if (prefix === PERSONA_FILE) policy.set(prefix, { governed: false, readOnly: true });
  }

  for (const [name, option] of Object.entries(mounts ?? {})) {
    const prefix = prefixOf(name, backends);
    const { path, backend, governed = false, readOnly = true } = checkOption(name, option);
    policy.set(prefix, { governed, readOnly });
    if (backend) {
      locals.delete(prefix);
      backends.set(prefix, backend);
      continue;
    }
    const location = resolve(rootDir, path ?? "");
    const real = realPathOf(location);
    if (real === undefined) throw mountError(name, `there is nothing at ${location}. Create it, or correct the path`);
    if (isPrivate(real)) throw mountError(name, `${location} is private to the workspace, and is never served`);
    const stats = statSync(real);
    if (!stats.isDirectory() && !stats.isFile()) throw mountError(name, `${location} is neither a folder nor a file`);
    mountLocal(prefix, real, isSeparate(real) ? isPrivate : (file) => isPrivate(file) || isSeparate(file));
  }

  const mountOf = (path: string): string | undefined => longestPrefix(path, (prefix) => backends.has(prefix));
  return {
    policy,
    backends,
    isMounted: (path) => mountOf(path) !== undefined,
    realPath(path) {
      const prefix = mountOf(path) ?? "";
      const inner = locals.get(prefix)?.resolve(relativeTo(prefix, path));
      if (inner === undefined || inner === null) return inner;
      const real = joinPath(prefix, inner);
      return real === path ? undefined : real;
    },
  };
}

/** Tests whether a real path lies in an entry of `root` with such a name, or in what such an entry links to. */
function entryTest(root: string, names: RegExp): (file: string) => boolean {
  const entries = realPathOf(root) === undefined ? [] : readdirSync(root, { withFileTypes: true });
  const targets = entries
    .filter((entry) => entry.isSymbolicLink() && names.test(foldName(entry.name)))
    .flatMap(({ name }) => realPathOf(join(root, name)) ?? []);
  return (file) => {
    const top = pathBelow(root, file)?.split("/", 1)[0];
    return (
      (top !== undefined && names.test(foldName(top))) ||
      targets.some((target) => pathBelow(target, file) !== undefined)
    );
  };
}

function prefixOf(name: string, taken: ReadonlyMap<string, unknown>): string {
  const canonical = canonicalPath(name);
  if ("problem" in canonical) throw mountError(name, canonical.problem);
  const { path } = canonical;
  if (path === "") throw mountError(name, "the workspace root cannot be a mount. Give it a prefix, such as 'data'");
  if (path === PERSONA_FILE) return path;
  if (areaOf(path)) throw mountError(name, `'${path.split("/")[0]}' is reserved. Choose another prefix`);
  if (taken.has(path)) throw mountError(name, `another mount has the prefix '${path}'`);
  return path;
}

function checkOption(name: string, option: MountOption): MountAccess & { path?: string; backend?: MountBackend } {
  const checked: ReturnType<typeof checkOption> = typeof option === "string" ? { path: option } : (option ?? {});
  const { path, backend, governed = false, readOnly = true } = checked;
  const unknown = Object.keys(checked).filter((key) => !OPTION_KEYS.includes(key));
  if (unknown.length > 0) throw mountError(name, `${quoted(unknown)} is unknown; a mount takes ${quoted(OPTION_KEYS)}`);
  if (backend ? path !== undefined : typeof path !== "string" || path === "") {
    throw mountError(name, "give it either a 'path' or a 'backend'");
  }
  if (typeof governed !== "boolean" || typeof readOnly !== "boolean") {
    throw mountError(name, "'governed' and 'readOnly' must be true or false");
  }
  const needed = ["stat", "list", "read", ...(readOnly ? [] : (["write", "remove"] as const))] as const;
  const missing = backend ? needed.filter((method) => typeof backend[method] !== "function") : [];
  if (missing.length > 0) throw mountError(name, `its backend needs the method ${quoted(missing)}`);
  return checked;
}

function mountError(name: string, cause: string): Error {
  return new ConfigurationError(`The mount '${name}' cannot be used: ${cause}.`);
}
