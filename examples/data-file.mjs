// Reads a benchmark's data for the evals of the retail and airline examples.
import { readFileSync } from "node:fs";
import { InvalidInputError } from "archmax-runtime";
import * as z from "zod";

/** Records by id. */
export const table = (shape) => z.record(z.string(), z.looseObject(shape));

/** `source` says whose data the folder should hold. */
export function readDataFile(file, schema, source) {
  try {
    return schema.parse(JSON.parse(new TextDecoder().decode(readFileSync(file))));
  } catch (error) {
    const [issue] = error.issues ?? [];
    const cause = issue ? `at ${issue.path.join(".") || "the top"}: ${issue.message}` : error.message;
    throw new InvalidInputError(`Cannot use ${file} (${cause}). Name a folder with ${source} data.`);
  }
}
