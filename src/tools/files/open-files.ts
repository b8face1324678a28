import { createHash } from "node:crypto";
import { InvalidInputError, LimitExceededError } from "../../base/errors.js";
import { limits } from "../../base/limits.js";
import { blockedText, refuseLink } from "../../policy/areas.js";
import {
  canonicalPath,
  isWithin,
  joinPath,
  longestPrefix,
  relativeTo,
  SCRATCHPAD,
  SKILLS,
} from "../../policy/paths.js";
import type { PathAccess } from "../../policy/scope.js";
import type { Files, PathGate, SessionFiles } from "../tool.js";
import type { MountBackend, MountEntry, Mounts } from "./mounts.js";
import { binaryNotice, decodeText, encodeText, withoutBom } from "./text-file.js";

/** A session file written, or with a `null` blob removed. A blob is named by the SHA-256 of its bytes, in hex. */
export type FileChange = { path: string; blob: string; size: number; bytes: Uint8Array } | { path: string; blob: null };

export function fileChange(path: string, bytes: Uint8Array): Extract<FileChange, { blob: string }> {
  return { path, blob: createHash("sha256").update(bytes).digest("hex"), size: bytes.byteLength, bytes };
}

interface Sources {
  sessionFiles: SessionFiles;
  readBlob(hash: string): Promise<Uint8Array>;
  mounts: Mounts;
  gate: PathGate;
}

/** A canonical path, and what links make of it. */
interface Place {
  path: string;
  real: string;
}

/**
 * The workspace as one call sees it. Writes to session paths are only staged in `changes`, one for each path, for the
 * caller to commit with the call's result. Writes to a mount happen at once.
 */
export function openFiles({ sessionFiles, readBlob, mounts, gate }: Sources): Files & { changes: FileChange[] } {
  const changes: FileChange[] = [];
  const positions = new Map<string, number>();

  function stage(change: FileChange): void {
    const position = positions.get(change.path) ?? changes.length;
    positions.set(change.path, position);
    changes[position] = change;
  }

  function sessionFile(path: string): { blob: string; size: number; bytes?: Uint8Array } | undefined {
    const change = changes[positions.get(path) ?? changes.length];
    if (!change) return sessionFiles.get(path);
    return change.blob === null ? undefined : change;
  }

  function sessionPathsIn(folder: string): string[] {
    const paths = new Set([...sessionFiles.keys(), ...positions.keys()]);
    return [...paths].filter((path) => isWithin(path, folder) && sessionFile(path) && !mounts.isMounted(path));
  }

  function mountOf(path: string): { backend: MountBackend; inner: string } | undefined {
    const prefix = longestPrefix(path, (candidate) => mounts.backends.has(candidate));
    const backend = mounts.backends.get(prefix ?? "");
    return backend && { backend, inner: relativeTo(prefix ?? "", path) };
  }

  /** The mounts strictly below a folder that the caller may see. */
  function mountsBelow(folder: string): Place[] {
    const below = [...mounts.backends.keys()].filter((prefix) => prefix !== folder && isWithin(prefix, folder));
    return below.map((prefix) => locate(prefix, "list")).filter((place) => typeof place !== "string");
  }

  /** The place that a path names, or why the caller may not use it so. */
  function locate(written: string, access: PathAccess): Place | string {
    if (typeof written !== "string") return "A path must be a string.";
    const canonical = canonicalPath(written);
    if ("problem" in canonical) return canonical.problem;
    const { path } = canonical;
    const refusal = gate(path, access);
    if (refusal !== undefined) return refusal;
    const real = mounts.realPath(path);
    if (real === null) return blockedText(refuseLink(path));
    return real === undefined ? { path, real: path } : (gate(real, access) ?? { path, real });
  }

  function enter(written: string, access: PathAccess): Place {
    const place = locate(written, access);
    if (typeof place === "string") throw new InvalidInputError(place);
    return place;
  }

  async function sizeOf(path: string): Promise<number | undefined> {
    const mount = mountOf(path);
    if (!mount) return sessionFile(path)?.size;
    const found = await mount.backend.stat(mount.inner);
    return found?.type === "file" ? found.size : undefined;
  }

  async function isMountedFolder(path: string): Promise<boolean> {
    const mount = mountOf(path);
    return (await mount?.backend.stat(mount.inner))?.type === "folder";
  }

  /** The folders that are there without any storage behind them. */
  function isImpliedFolder(path: string): boolean {
    if (path === "" || path === SCRATCHPAD || path === SKILLS) return true;
    const inside = `${path}/`;
    for (const paths of [mounts.backends.keys(), sessionFiles.keys(), positions.keys()]) {
      for (const other of paths) {
        if (other.startsWith(inside) && (mounts.backends.has(other) || sessionFile(other))) return true;
      }
    }
    return false;
  }

  async function requireFile(path: string): Promise<number> {
    const size = await sizeOf(path);
    if (size !== undefined) return size;
    const isFolder = isImpliedFolder(path) || (await isMountedFolder(path));
    throw isFolder ? folderError(path) : new InvalidInputError(`File not found: '${path}'.`);
  }

  /** The visible entries of a mounted folder. Only a link costs a look at the disk. */
  async function mountedEntries({ path, real }: Place): Promise<(Place & MountEntry)[]> {
    const mount = mountOf(path);
    const visible: (Place & MountEntry)[] = [];
    for (const entry of (await mount?.backend.list(mount.inner)) ?? []) {
      const child = joinPath(path, entry.name);
      if (!isAddressable(entry.name) || child.length > limits.pathChars || mounts.backends.has(child)) continue;
      const place = entry.link ? locate(child, "list") : { path: child, real: joinPath(real, entry.name) };
      if (typeof place !== "string") visible.push({ ...entry, ...place });
    }
    return visible;
  }

  function isVisible({ path, real }: Place): boolean {
    return gate(path, "list") === undefined && (real === path || gate(real, "list") === undefined);
  }

  async function walkMounted(start: Place, found: string[]): Promise<void> {
    if ((await sizeOf(start.path)) !== undefined) found.push(start.path);
    const folders = (await isMountedFolder(start.path)) ? [start] : [];
    for (const folder of folders) {
      for (const entry of await mountedEntries(folder)) {
        if (entry.type === "file" && isVisible(entry)) found.push(entry.path);
        else if (entry.type === "folder" && !entry.link) folders.push(entry);
      }
    }
  }

  async function read(written: string): Promise<Uint8Array> {
    const { path } = enter(written, "read");
    checkSize(path, await requireFile(path));
    const mount = mountOf(path);
    if (mount) return mount.backend.read(mount.inner);
    const { blob = "", bytes } = sessionFile(path) ?? {};
    // A copy, so that a reader cannot change bytes that are staged or cached under their hash.
    return new Uint8Array(bytes ?? (await readBlob(blob)));
  }

  return {
    changes,
    read,

    async stat(written) {
      const place = locate(written, "read");
      const size = typeof place === "string" ? undefined : await sizeOf(place.path);
      return size === undefined ? undefined : { size };
    },

    async readText(path) {
      const bytes = await read(path);
      const text = decodeText(bytes);
      if (text === undefined) throw new InvalidInputError(binaryNotice(path, bytes.byteLength));
      return withoutBom(text);
    },

    async write(written, content) {
      const { path } = enter(written, "write");
      checkSize(path, Buffer.byteLength(content));
      const bytes = typeof content === "string" ? encodeText(content) : new Uint8Array(content);
      if (isImpliedFolder(path)) throw folderError(path);
      const mount = mountOf(path);
      if (mount) {
        if (await isMountedFolder(path)) throw folderError(path);
        if (!mount.backend.write) throw new InvalidInputError(`'${path}' is read-only.`);
        return mount.backend.write(mount.inner, bytes);
      }
      const file = longestPrefix(path, (prefix) => prefix !== path && sessionFile(prefix) !== undefined);
      if (file !== undefined) throw new InvalidInputError(`Cannot write '${path}': '${file}' is a file, not a folder.`);
      stage(fileChange(path, bytes));
    },

    async remove(written) {
      const { path } = enter(written, "remove");
      await requireFile(path);
      const mount = mountOf(path);
      if (!mount) return stage({ path, blob: null });
      if (!mount.backend.remove) throw new InvalidInputError(`'${path}' is read-only.`);
      return mount.backend.remove(mount.inner);
    },

    async list(written = "") {
      const place = enter(written, "list");
      const { path } = place;
      if ((await sizeOf(path)) !== undefined) return [path];
      const entries = new Set<string>();
      const add = (descendant: string, isFolder: boolean): void => {
        const [name = "", deeper] = relativeTo(path, descendant).split("/", 2);
        entries.add(joinPath(path, name) + (isFolder || deeper !== undefined ? "/" : ""));
      };
      if (await isMountedFolder(path)) {
        for (const entry of await mountedEntries(place)) if (isVisible(entry)) add(entry.path, entry.type === "folder");
      } else if (!isImpliedFolder(path)) {
        throw new InvalidInputError(`Folder not found: '${path}'.`);
      }
      for (const file of sessionPathsIn(path)) if (gate(file, "list") === undefined) add(file, false);
      for (const mount of mountsBelow(path)) add(mount.path, await isMountedFolder(mount.path));
      return [...entries].sort();
    },

    async walk(written = "") {
      const place = enter(written, "list");
      const { path } = place;
      if (!isImpliedFolder(path) && !(await isMountedFolder(path))) await requireFile(path);
      const found = sessionPathsIn(path).filter((file) => gate(file, "list") === undefined);
      for (const start of [...(mounts.isMounted(path) ? [place] : []), ...mountsBelow(path)]) {
        await walkMounted(start, found);
      }
      return found.sort();
    },
  };
}

/** Whether a canonical path can hold the name. */
function isAddressable(name: string): boolean {
  return !/^\.{0,2}$|[/\\\p{Cc}]/u.test(name);
}

function folderError(path: string): Error {
  return new InvalidInputError(`'${path || "."}' is a folder, not a file.`);
}

function checkSize(path: string, size: number): void {
  if (size <= limits.sessionFileBytes) return;
  throw new LimitExceededError(`'${path}' has ${size} bytes; a file may have at most ${limits.sessionFileBytes}.`);
}
