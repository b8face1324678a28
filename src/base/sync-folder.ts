import { closeSync, fsyncSync, openSync } from "node:fs";

/** Makes a folder's new entries survive a power loss. Windows has no way to. */
export function syncFolder(folder: string): void {
  if (process.platform === "win32") return;
  const file = openSync(folder, "r");
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}
