import { ArchmaxError, messageOf } from "../../base/errors.js";
import { StoreError, StoreFormatError } from "../errors.js";

/** The code of an error from SQLite or the file system. */
export function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

export function isBusy(error: unknown): boolean {
  return /^SQLITE_(BUSY|PROTOCOL)/.test(codeOf(error));
}

export function damaged(location: string, reason: string, cause?: unknown): StoreFormatError {
  return new StoreFormatError(
    `The session store ${location} is damaged or is not a session store (${reason}). ` +
      "Restore its folder from a backup, or move the folder away to start an empty store.",
    { cause },
  );
}

/** Turns whatever was thrown while using the store into an error that names the cause and the remedy. */
export function explain(cause: unknown, location: string): ArchmaxError {
  if (cause instanceof ArchmaxError) return cause;
  const code = codeOf(cause);
  // The only JSON parsed here is what the store wrote itself.
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code) || cause instanceof SyntaxError) {
    return damaged(location, messageOf(cause), cause);
  }
  // This error has no code, and its message lists every path that was tried.
  if (messageOf(cause).startsWith("Could not locate the bindings file")) {
    const fix = "Allow its install script, and run `npm rebuild better-sqlite3`.";
    return new StoreError(`The session store ${location} cannot be used (better-sqlite3 is not built). ${fix}`, {
      cause,
    });
  }
  return new StoreError(`The session store ${location} cannot be used (${messageOf(cause)}). ${remedy(code)}`, {
    cause,
  });
}

function remedy(code: string): string {
  if (/^(SQLITE_FULL|ENOSPC|EDQUOT)/.test(code)) {
    return "The disk is full. Free some space and try again; nothing that was stored is lost.";
  }
  if (/^SQLITE_(BUSY|PROTOCOL)/.test(code)) {
    return "Another process has kept it locked for too long. Continue or end that process, and try again.";
  }
  if (/^(SQLITE_(READONLY|CANTOPEN|PERM)|EACCES|EPERM|EROFS|EEXIST|ENOTDIR)/.test(code)) {
    return "Check that its folder is a folder, and that this user may read and write it.";
  }
  if (code === "ERR_DLOPEN_FAILED") return "Run `npm rebuild better-sqlite3` with this version of Node.js.";
  return "Check that the disk has room and is in order, and try again.";
}
