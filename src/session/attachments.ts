import type { Seeds } from "./input.js";
import type { Entry } from "./records.js";
import type { Session } from "./session.js";

const FOLDER = "scratchpad/attachments/";

/** Gives each attachment a free path, and makes that path its variable's value. */
export function placeAttachments(
  session: Session,
  { variables, attachments = [] }: Seeds,
): { values: Record<string, unknown>; files: Session["files"]; placed: Entry[] } {
  const values = { ...variables };
  const files = attachments.length > 0 ? new Map(session.files) : session.files;
  const placed = attachments.map(({ variable, name, blob, size }): Entry => {
    const path = attachmentPath(files, name);
    files.set(path, { blob, size });
    values[variable] = path;
    return { type: "file", path, blob, size };
  });
  return { values, files, placed };
}

/** Where a file handed in goes. A taken name gets `-1`, `-2`… before its last extension. */
export function attachmentPath(taken: { has(path: string): boolean }, name: string): string {
  const dot = name.lastIndexOf(".");
  const [stem, extension] = dot > 0 ? [name.slice(0, dot), name.slice(dot)] : [name, ""];
  let path = FOLDER + name;
  for (let copy = 1; taken.has(path); copy++) path = `${FOLDER}${stem}-${copy}${extension}`;
  return path;
}

export function baseName(path: string): string {
  return path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
}
