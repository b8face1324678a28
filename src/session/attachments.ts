import type { HistoryMessage } from "./history.js";
import type { Seeds } from "./input.js";
import type { Entry, MessageFile } from "./records.js";
import type { Session } from "./session.js";

const FOLDER = "scratchpad/attachments/";

export interface Placement {
  /** The seeds' variables, with each attachment's path in its own. */
  values: Record<string, unknown>;
  files: Session["files"];
  placed: Entry[];
  /** The record of the person's message. */
  said: Entry | undefined;
}

/** Gives each attachment a free path. */
export function placeAttachments(session: Session, { message, variables, attachments = [] }: Seeds): Placement {
  const values = { ...variables };
  const files = attachments.length > 0 ? new Map(session.files) : session.files;
  const attached = attachments.map(({ variable, name, ...stored }): MessageFile => {
    const path = attachmentPath(files, name);
    files.set(path, { blob: stored.blob, size: stored.size });
    if (variable !== undefined) values[variable] = path;
    return { path, ...stored };
  });
  const placed = attached.map(({ path, blob, size }): Entry => ({ type: "file", path, blob, size }));
  const said: Entry = { type: "message", text: message ?? "", ...(attached.length > 0 && { files: attached }) };
  return { values, files, placed, said: speaks({ message, attachments }) ? said : undefined };
}

/** An attachment with no variable is a message, even without words. */
export function speaks({ message, attachments = [] }: Seeds): boolean {
  return message !== undefined || attachments.some(({ variable }) => variable === undefined);
}

/** What readers see of a person's message, besides its text. */
export function messageDetails(message: {
  files?: MessageFile[];
  sender?: string;
}): Pick<HistoryMessage, "files" | "sender"> {
  const { files, sender } = message;
  return { ...(files && { files: files.map(({ blob: _, ...file }) => file) }), ...(sender && { sender }) };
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
