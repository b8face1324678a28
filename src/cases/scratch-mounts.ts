// A case reads the real mounts, and what it writes to them stays in memory.
import { isWithin, joinPath, relativeTo } from "../policy/paths.js";
import type { MountBackend, MountEntry, Mounts } from "../tools/files/mounts.js";

export function hasWritable({ policy }: Mounts): boolean {
  return [...policy.values()].some(({ readOnly }) => !readOnly);
}

export function scratchMounts(mounts: Mounts): Mounts {
  const backends = new Map(mounts.backends);
  for (const [prefix, real] of backends)
    if (mounts.policy.get(prefix)?.readOnly === false) backends.set(prefix, scratch(real));
  return { ...mounts, backends };
}

function scratch(real: MountBackend): MountBackend {
  /** `null` for a file that was removed. */
  const changed = new Map<string, Uint8Array | null>();
  const writtenIn = (folder: string): string[] =>
    [...changed].flatMap(([path, bytes]) => (bytes && isWithin(path, folder) ? relativeTo(folder, path) : []));

  return {
    async stat(path) {
      const bytes = changed.get(path);
      if (bytes) return { type: "file", size: bytes.byteLength };
      if (writtenIn(path).length > 0) return { type: "folder" };
      return bytes === null ? undefined : real.stat(path);
    },
    async list(folder) {
      const stored = (await real.stat(folder))?.type === "folder" ? await real.list(folder) : [];
      const kept = stored.filter(({ name }) => !changed.has(joinPath(folder, name)));
      const entries = new Map(kept.map((entry): [string, MountEntry] => [entry.name, entry]));
      for (const [name = "", deeper] of writtenIn(folder).map((path) => path.split("/", 2))) {
        if (!entries.has(name)) entries.set(name, { name, type: deeper === undefined ? "file" : "folder" });
      }
      return [...entries.values()];
    },
    read: async (path) => changed.get(path)?.slice() ?? real.read(path),
    write: async (path, bytes) => void changed.set(path, new Uint8Array(bytes)),
    remove: async (path) => void changed.set(path, null),
  };
}
