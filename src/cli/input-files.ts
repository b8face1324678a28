import { existsSync, readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { InvalidInputError } from "../base/errors.js";
import { checkFileSize, type InputFile, type InputMessage } from "../sdk/inputs.js";

/** Reads each `--file name=path` and each `--attach path`, from the current folder. */
export function readInputFiles({ file = {}, attach = [] }: FileOptions): Pick<InputMessage, "files" | "attachments"> {
  return {
    files: Object.fromEntries(
      Object.entries(file).map(([name, path]) => [name, readInputFile(path, `--file ${name}`)]),
    ),
    attachments: attach.map((path) => readInputFile(path, "--attach")),
  };
}

export interface FileOptions {
  file?: Record<string, string>;
  attach?: string[];
}

export function readInputFile(path: string, option: string): InputFile {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (!stats?.isFile()) throw new InvalidInputError(`${option}: there is no file at ${path}. Check the path.`);
  checkFileSize(stats.size, path);
  return { name: basename(path), content: readFileSync(path) };
}
