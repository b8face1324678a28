// How a call's result is stored, and what its caller is given.

import { head } from "../../base/text.js";
import type { ModelFile } from "../../model/port.js";
import { blockedText } from "../../policy/areas.js";
import { LARGE_RESULTS } from "../../policy/paths.js";
import type { Refusal } from "../../policy/scope.js";
import type { ChosenMove, Entry, ResultEntry } from "../../session/records.js";
import type { CallProgress } from "../../session/session.js";
import { historyJson } from "../../session/views.js";
import { getHistory } from "../../tools/controls/get-history.js";
import type { ShowFile } from "../../tools/files/media.js";
import { type FileChange, fileChange } from "../../tools/files/open-files.js";
import { encodeText } from "../../tools/files/text-file.js";
import { mayHoldEncodedFile } from "../../tools/returned-files.js";
import type { Turn } from "../turn.js";
import type { Answer, CallSource } from "./call.js";

const OFFLOAD_OVER_CHARS = 80_000;
const PREVIEW_CHARS = 1_800;
/** A script's longer results go in blobs, so that reading the same file in every session stores it once. */
const INLINE_CHARS = 8_000;

/** An allowed call on its way to its tool. */
export interface AllowedCall {
  turn: Turn;
  caller: CallSource;
  progress: CallProgress;
  input: Record<string, unknown>;
  /** Whether an earlier process had started it. */
  interrupted: boolean;
  /** Whether this process has recorded its `begin`. */
  begun?: true;
  /** Set once its rules have had it read by its schema. */
  parsed?: ParsedCall;
  /** Records the result and answers the caller, in one tick. */
  settle(result: Result): void;
}

/** What a host tool's schema makes of a call's arguments, and why that may not run. */
export interface ParsedCall {
  input: unknown;
  refusal?: Refusal;
}

export type Result =
  | { text: string; entries?: Entry[]; files?: FileChange[]; shown?: ShownFile[]; decision?: ChosenMove }
  /** `undone` is for a tool that has said that it did nothing. */
  | { error: string; undone?: boolean }
  | { blocked: Refusal };

type ShownFile = ModelFile & { bytes: Uint8Array };

/** Collects the images and PDFs that go with one call's answer. */
export function shownFiles(): { shown: ShownFile[]; show: ShowFile } {
  const shown: ShownFile[] = [];
  return { shown, show: (path, bytes, mediaType) => void shown.push({ ...fileChange(path, bytes), mediaType }) };
}

export function recordResult(turn: Turn, call: CallProgress, result: Result): Answer {
  const { id, made } = call.entry;
  const ok = "text" in result;
  const { entries = [], files = [], shown = [], decision = undefined } = ok ? result : {};
  const entry: ResultEntry = { type: "result", id, ...(!ok && { error: true }), ...(decision && { decision }) };
  if ("blocked" in result && !call.entry.blocked)
    entry.blocked = { rule: result.blocked.rule, reason: result.blocked.reason };
  if ("error" in result && result.undone) entry.undone = true;
  const text = textOf(result, made === undefined);
  const changes = [...files];
  for (const { blob, bytes } of shown) turn.journal.attach({ hash: blob, bytes });
  if (shown.length > 0) entry.files = shown.map(({ bytes: _, ...file }) => file);

  if (ok && call.tool === getHistory.name) {
    // Storing it would store the conversation again on every read.
  } else if (made && (text.length > INLINE_CHARS || mayHoldEncodedFile(text))) {
    const { blob, bytes } = fileChange(id, Buffer.from(JSON.stringify(text)));
    turn.journal.attach({ hash: blob, bytes });
    entry.blob = blob;
  } else if (text.length > OFFLOAD_OVER_CHARS) {
    const path = offloadPath(id);
    changes.push(fileChange(path, encodeText(text)));
    entry.text = `The result has ${text.length} characters, so it is in ${path}. Use read_file or grep on it. It starts:\n${head(text, PREVIEW_CHARS)}`;
  } else {
    entry.text = text;
  }
  turn.journal.record([...fileEntries(turn, changes), ...entries, entry]);
  return { ok, text: entry.text ?? text };
}

/** Where a result that is too long for the transcript is kept. */
export function offloadPath(callId: string): string {
  return `${LARGE_RESULTS}/${callId}.txt`;
}

export async function storedAnswer(
  { journal, session }: Turn,
  { error, text, blob }: Partial<ResultEntry>,
): Promise<Answer> {
  const stored = blob === undefined ? text : JSON.parse(new TextDecoder().decode(await journal.readBlob(blob)));
  return { ok: !error, text: stored ?? historyJson(session) };
}

/** The records of file changes, with their bytes attached to the same commit. */
export function fileEntries({ journal }: Pick<Turn, "journal">, changes: readonly FileChange[]): Entry[] {
  return changes.map((change) => {
    if (change.blob === null) return { type: "file", path: change.path, blob: null };
    const { path, blob, size, bytes } = change;
    journal.attach({ hash: blob, bytes });
    return { type: "file", path, blob, size };
  });
}

function textOf(result: Result, forModel: boolean): string {
  if ("text" in result) return result.text;
  if ("blocked" in result) return blockedText(result.blocked);
  return forModel ? `Error: ${result.error}` : result.error;
}
