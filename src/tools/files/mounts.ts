import type { HostPolicy } from "../../policy/scope.js";

/**
 * The storage behind a mount. Each path has passed governance, is relative to the mount, and has `/` between its
 * segments, none of them empty, `.` or `..`. The mount's own root is `""`. An error's message is shown to the model.
 */
export interface MountBackend {
  /** What is at a path, with a file's size in bytes; nothing if nothing is. */
  stat(path: string): Promise<{ type: "file"; size: number } | { type: "folder" } | undefined>;
  /** The entries of a folder, in any order. */
  list(path: string): Promise<MountEntry[]>;
  read(path: string): Promise<Uint8Array>;
  /** Creates or replaces a file, and creates the folders above it. Needed for `readOnly: false`. */
  write?(path: string, bytes: Uint8Array): Promise<void>;
  /** Removes a file. Needed for `readOnly: false`. */
  remove?(path: string): Promise<void>;
}

export interface MountEntry {
  name: string;
  type: "file" | "folder";
  /** Marks a link. A search does not descend into a linked folder. */
  link?: boolean;
}

/** Everything in the workspace that does not belong to a session: skills, `AGENTS.md` and the host's mounts. */
export interface Mounts {
  policy: HostPolicy["mounts"];
  /** By canonical prefix. */
  backends: ReadonlyMap<string, MountBackend>;
  /** What a canonical path resolves to through links: `null` when it leaves its mount, nothing when it is itself. */
  realPath(path: string): string | null | undefined;
  isMounted(path: string): boolean;
}
