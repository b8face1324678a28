const FOLDER = "scratchpad/attachments/";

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
