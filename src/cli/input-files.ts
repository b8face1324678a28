import { existsSync, readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { InvalidInputError } from "../base/errors.js";
import { checkFileSize, type InputFile } from "../sdk/inputs.js";

/** Reads each `--file name=path`, from the current folder. */
export function readInputFiles(paths: Record<string, string> = {}): Record<string, InputFile> {
  return Object.fromEntries(
    Object.entries(paths).map(([variable, path]) => {
      const stats = existsSync(path) ? statSync(path) : undefined;
      if (!stats?.isFile())
        throw new InvalidInputError(`--file ${variable}: there is no file at ${path}. Check the path.`);
      checkFileSize(stats.size, path);
      return [variable, { name: basename(path), content: readFileSync(path) }];
    }),
  );
}
