import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Diagnostic, fileError } from "../spec/diagnostics.js";
import { readOptionalText, UnreadableFileError } from "./read-text.js";

/** The names in a folder, sorted and without hidden ones. None if it is not a folder. */
export function namesIn(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder)
    .filter((name) => !name.startsWith("."))
    .sort();
}

/** A workspace file's text, or why it cannot be had, or nothing if it is not there. */
export function readAuthored(rootDir: string, file: string): string | Diagnostic | undefined {
  try {
    return readOptionalText(join(rootDir, file));
  } catch (error) {
    if (error instanceof UnreadableFileError) return fileError(file, `This file ${error.problem}`);
    throw error;
  }
}

/** A file in `folder` that was probably meant to be `name`: it differs in letter case, or is `.yml` for `.yaml`. */
export function lookalikeOf(folder: string, name: string): string | undefined {
  return namesIn(folder).find((other) => other.toLowerCase().replace(/\.yml$/, ".yaml") === name.toLowerCase());
}
