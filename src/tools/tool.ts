import type { ToolSpec } from "../model/port.js";
import type { PathAccess } from "../policy/scope.js";
import type { ShowFile } from "./files/media.js";

/** A tool as dispatch sees it. `Context` is what the tool needs of the runtime. */
export interface Tool<Context, Input = unknown> extends ToolSpec {
  /** Checks arguments against the tool's schema. A problem is worded so that a model can correct it. */
  parse(args: Record<string, unknown>): Parsed<Input> | Promise<Parsed<Input>>;
  /** Resolves with the answer's text. An error's message becomes an error answer, and nothing it staged is kept. */
  run(input: Input, context: Context): string | Promise<string>;
}

export type Parsed<Input> = { input: Input } | { problem: string };

/** The workspace's files as one caller may see them. Paths are relative to the workspace root. */
export interface Files {
  /** Nothing when no file is there, or when the caller may not read it. */
  stat(path: string): Promise<{ size: number } | undefined>;
  read(path: string): Promise<Uint8Array>;
  readText(path: string): Promise<string>;
  write(path: string, content: string | Uint8Array): Promise<void>;
  remove(path: string): Promise<void>;
  /** The visible entries of a folder, sorted, as paths; a folder's ends in `/`. */
  list(path?: string): Promise<string[]>;
  /** Every visible file at or below a path, sorted. */
  walk(path?: string): Promise<string[]>;
}

export interface FileToolContext {
  files: Files;
  /** A model reads a page at a time; a script gets the whole text. */
  reader: "model" | "script";
  show: ShowFile;
}

/** A session's own files: by path, the blob that holds each. */
export type SessionFiles = ReadonlyMap<string, { blob: string; size: number }>;

/** Whether a caller may use a canonical path in that way; if not, why. */
export type PathGate = (path: string, access: PathAccess) => string | undefined;
