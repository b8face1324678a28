import { randomUUID } from "node:crypto";
import fs, {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readFile,
  readFileSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { promisify } from "node:util";
import { InvalidInputError } from "../base/errors.js";
import { joinPath } from "../policy/paths.js";
import type { MountBackend, MountEntry } from "../tools/files/mounts.js";

export interface LocalBackend extends MountBackend {
  /** A path with its links resolved, whether or not a file is there yet; `null` if the mount does not serve that. */
  resolve(path: string): string | null;
}

/** Up to this size, a read on the spot is quicker than the trips through the thread pool. */
const SMALL_FILE_BYTES = 256 * 1024;

/** A link or a FIFO that appears after the checks is neither followed nor waited for. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

const CAUSES: Record<string, string> = {
  EACCES: "permission denied",
  EPERM: "permission denied",
  EEXIST: "a part of its path is a file",
  ENOTDIR: "a part of its path is a file",
  EISDIR: "it is a folder",
  ENAMETOOLONG: "its name is too long",
  ENOENT: "it does not exist",
  ENOSPC: "the disk is full",
  EROFS: "the disk is read-only",
};

/** Serves the folder or file at the real path `root`, less what `hides` picks. No error of its names a host path. */
export function localBackend(prefix: string, root: string, hides: (file: string) => boolean): LocalBackend {
  function resolve(path: string): string | null {
    const real = followLinks(join(root, path));
    return real === undefined || hides(real) ? null : (pathBelow(root, real) ?? null);
  }

  async function using<Result>(verb: string, path: string, use: (file: string) => Promise<Result>): Promise<Result> {
    const failure = (cause: string): Error =>
      new InvalidInputError(`Cannot ${verb} '${joinPath(prefix, path)}': ${cause}.`);
    const inner = resolve(path);
    if (inner === null) throw failure("it leads outside what its mount serves");
    try {
      return await use(join(root, inner));
    } catch (error) {
      const { code = "an unknown error" } = error as NodeJS.ErrnoException;
      throw failure(error instanceof InvalidInputError ? error.message : (CAUSES[code] ?? code));
    }
  }

  function stat(path: string): Awaited<ReturnType<MountBackend["stat"]>> {
    const inner = resolve(path);
    const stats = inner === null ? undefined : statsOf(join(root, inner));
    if (stats?.isFile()) return { type: "file", size: stats.size };
    return stats?.isDirectory() ? { type: "folder" } : undefined;
  }

  return {
    resolve,
    stat: async (path) => stat(path),

    list: (path) =>
      using("list", path, async (folder) => {
        const entries = await fs.promises
          .readdir(folder, { withFileTypes: true })
          .catch((error: NodeJS.ErrnoException) => {
            // One folder that the process may not open does not end a search of the others.
            if (error.code === "EACCES") return [];
            throw error;
          });
        return entries.flatMap((entry): MountEntry[] => {
          const { name } = entry;
          if (hides(join(folder, name))) return [];
          if (entry.isFile() || entry.isDirectory()) return [{ name, type: entry.isFile() ? "file" : "folder" }];
          const target = entry.isSymbolicLink() && stat(joinPath(path, name));
          return target ? [{ name, type: target.type, link: true }] : [];
        });
      }),

    read: (path) => using("read", path, readRegularFile),
    write: (path, bytes) => using("write", path, (file) => replaceFile(file, bytes)),

    // Removing a link leaves its target alone.
    remove: (path) =>
      path === ""
        ? using("remove", path, fs.promises.unlink)
        : using("remove from", path.replace(/\/?[^/]*$/, ""), (folder) =>
            fs.promises.unlink(join(folder, basename(path))),
          ),
  };
}

export function realPathOf(file: string): string | undefined {
  try {
    return realpathSync.native(file);
  } catch {
    return undefined;
  }
}

/** The path from a real folder to a real path within it, with `/` between its segments. */
export function pathBelow(folder: string, file: string): string | undefined {
  if (file === folder) return "";
  const start = folder.endsWith(sep) ? folder : folder + sep;
  return file.startsWith(start) ? file.slice(start.length).replaceAll(sep, "/") : undefined;
}

/** The real path of a file that need not exist. Nothing when a link on the way is broken or circular. */
function followLinks(file: string): string | undefined {
  const real = realPathOf(file);
  if (real !== undefined) return real;
  if (statsOf(file, lstatSync) || dirname(file) === file) return undefined;
  const folder = followLinks(dirname(file));
  return folder && join(folder, basename(file));
}

function statsOf(file: string, read: (file: string) => Stats = statSync): Stats | undefined {
  try {
    return read(file);
  } catch {
    return undefined;
  }
}

async function readRegularFile(file: string): Promise<Uint8Array> {
  const descriptor = openSync(file, READ_FLAGS);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new InvalidInputError("it is not a regular file");
    return stats.size <= SMALL_FILE_BYTES ? readFileSync(descriptor) : await promisify(readFile)(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Writes beside the file and renames, so that neither a crash nor a reader ever meets half of it. */
async function replaceFile(file: string, bytes: Uint8Array): Promise<void> {
  const existing = statsOf(file);
  if (existing && !existing.isFile()) throw new InvalidInputError("it is not a regular file");
  await fs.promises.mkdir(dirname(file), { recursive: true });
  const draft = join(dirname(file), `.${randomUUID()}.tmp`);
  const handle = await fs.promises.open(draft, "wx", existing?.mode);
  try {
    await handle
      .writeFile(bytes)
      .then(() => handle.sync())
      .finally(() => handle.close());
    await fs.promises.rename(draft, file);
  } catch (error) {
    await fs.promises.rm(draft, { force: true });
    throw error;
  }
}
