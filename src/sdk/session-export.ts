// A session with its log, its files and its children: as one value, or as JSON text that is never held whole.
import { readBlob } from "../runtime/log/journal.js";
import { readWholeSteps } from "../runtime/log/reading.js";
import { UnknownSessionError } from "../session/errors.js";
import { fold } from "../session/fold.js";
import type { HistoryMessage } from "../session/history.js";
import type { SessionRecord } from "../session/records.js";
import type { Session } from "../session/session.js";
import { messagesOf, type SessionSummary, summaryOf } from "../session/views.js";
import type { SessionStore } from "../store/port.js";

/** A multiple of three, so that the pieces' base64 can be joined. */
const PIECE_BYTES = 3 * 2 ** 15;
const INDENT = "  ";

export interface SessionDetail extends SessionSummary {
  /** As `archmax_get_history` gives them. */
  messages: HistoryMessage[];
}

/** All of a session but the contents of its files. */
export interface LoggedSession extends SessionDetail {
  /** The stored records, from which all the rest is derived. */
  log: SessionRecord[];
  files: { path: string; size: number }[];
  children: LoggedSession[];
}

export interface SessionExport extends LoggedSession {
  files: { path: string; size: number; base64: string }[];
  children: SessionExport[];
}

interface StoredSession extends LoggedSession {
  files: { path: string; size: number; blob: string }[];
  children: StoredSession[];
}

export function detailOf(session: Session): SessionDetail {
  return { ...summaryOf(session), messages: messagesOf(session) };
}

export async function readLogged(store: SessionStore, sessionId: string): Promise<StoredSession> {
  const log = await readWholeSteps({ store }, sessionId);
  if (log.length === 0) throw new UnknownSessionError(sessionId);
  const session = fold(sessionId, log);
  const files = Array.from(session.files, ([path, { size, blob }]) => ({ path, size, blob }));
  const children: StoredSession[] = [];
  for (const record of log) {
    const isChild = record.type === "child" && (await store.head(record.sessionId));
    if (isChild) children.push(await readLogged(store, record.sessionId));
  }
  return { ...detailOf(session), log, files, children };
}

export async function exportOf(store: SessionStore, stored: StoredSession): Promise<SessionExport> {
  const exported: SessionExport = { ...stored, files: [], children: [] };
  for (const { blob, ...file } of stored.files) {
    exported.files.push({ ...file, base64: (await bytesOf(store, blob)).toString("base64") });
  }
  for (const child of stored.children) exported.children.push(await exportOf(store, child));
  return exported;
}

/** What `JSON.stringify` makes of the export with an indent of two. It holds one file at a time. */
export async function* exportJsonOf(store: SessionStore, stored: StoredSession, margin = ""): AsyncGenerator<string> {
  const { log, files, children, ...detail } = stored;
  const inner = margin + INDENT;
  yield `${openObject(detail, margin)}"log": `;
  yield* list(log, inner, (record, at) => [indented(record, at)]);
  yield `,\n${inner}"files": `;
  yield* list(files, inner, async function* ({ blob, ...file }, at) {
    yield `${openObject(file, at)}"base64": "`;
    const bytes = await bytesOf(store, blob);
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      yield bytes.toString("base64", start, start + PIECE_BYTES);
    }
    yield `"\n${at}}`;
  });
  yield `,\n${inner}"children": `;
  yield* list(children, inner, (child, at) => exportJsonOf(store, child, at));
  yield `\n${margin}}`;
}

async function* list<Item>(
  items: readonly Item[],
  margin: string,
  write: (item: Item, margin: string) => Iterable<string> | AsyncIterable<string>,
): AsyncGenerator<string> {
  for (const [index, item] of items.entries()) {
    yield `${index === 0 ? "[" : ","}\n${margin}${INDENT}`;
    yield* write(item, margin + INDENT);
  }
  yield items.length === 0 ? "[]" : `\n${margin}]`;
}

/** An object's JSON, up to where one more field would begin. */
function openObject(fields: object, margin: string): string {
  return `${indented(fields, margin).slice(0, -`\n${margin}}`.length)},\n${margin}${INDENT}`;
}

function indented(value: unknown, margin: string): string {
  return JSON.stringify(value, undefined, INDENT).replaceAll("\n", `\n${margin}`);
}

async function bytesOf(store: SessionStore, blob: string): Promise<Buffer> {
  const { buffer, byteOffset, length } = await readBlob(store, blob);
  return Buffer.from(buffer, byteOffset, length);
}
