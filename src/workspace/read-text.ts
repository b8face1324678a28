import { readFileSync, statSync } from "node:fs";
import { ConfigurationError, messageOf } from "../base/errors.js";
import { limits } from "../base/limits.js";

/** An authored file is there, and cannot be used. */
export class UnreadableFileError extends ConfigurationError {
  override readonly name = "UnreadableFileError";
  /** Completes a sentence that starts with the file's name. */
  readonly problem: string;

  constructor(path: string, problem: string) {
    super(`${path} ${problem}`);
    this.problem = problem;
  }
}

/** UTF-8, with a leading BOM dropped and CRLF or CR as LF. Nothing if there is no such file. */
export function readOptionalText(path: string): string | undefined {
  const bytes = readOptionalBytes(path);
  try {
    return bytes && new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new UnreadableFileError(path, "is not UTF-8 text. Save it as UTF-8.");
  }
}

export function readText(path: string): string {
  const text = readOptionalText(path);
  if (text === undefined) throw new UnreadableFileError(path, "does not exist. Create it, or correct the path.");
  return text;
}

function readOptionalBytes(path: string): Buffer | undefined {
  let problem: string;
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.isFile() && stats.size <= limits.workflowFileBytes) return readFileSync(path);
    problem = stats.isFile()
      ? `is over the limit of ${limits.workflowFileBytes} bytes. Split it.`
      : "is not a file. Put a file in its place.";
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    problem = `cannot be read: ${messageOf(error)}. Check the path and its permissions.`;
  }
  throw new UnreadableFileError(path, problem);
}
