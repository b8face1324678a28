import { lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { InvalidInputError, messageOf } from "../base/errors.js";
import { CONFIG_FILES } from "../workspace/config.js";
import { AGENT_GUIDES } from "./agent-guide.js";
import { SCHEMA_FILES, SCHEMA_FOLDER, TEMPLATE } from "./template.js";

export interface Created {
  /** Paths relative to the folder. */
  created: string[];
  /** What was there already, and has been left as it is. */
  kept: string[];
}

/** Writes a starter workspace into `directory`. Nothing that exists is changed, so it is safe to run again. */
export function createWorkspace(directory: string): Created {
  const result: Created = { created: [], kept: [] };
  const files = Object.entries({ ...TEMPLATE, ...AGENT_GUIDES, ...shippedSchemas() });
  try {
    for (const [path, content] of files) {
      // A second config file would break the workspace, whatever its extension.
      const rivals = CONFIG_FILES.includes(path) ? CONFIG_FILES : [path];
      const existing = rivals.find((rival) => lstatSync(join(directory, rival), { throwIfNoEntry: false }));
      if (existing === undefined) {
        mkdirSync(dirname(join(directory, path)), { recursive: true });
        writeFileSync(join(directory, path), content, { flag: "wx" });
      }
      result[existing === undefined ? "created" : "kept"].push(existing ?? path);
    }
  } catch (cause) {
    throw new InvalidInputError(
      `The workspace could not be written in ${directory}: ${messageOf(cause)}. Name a folder that you can write to.`,
      { cause },
    );
  }
  return result;
}

/** Copies, since an editor cannot find a package that is installed globally or run through npx. */
function shippedSchemas(): Record<string, string> {
  const { resolve } = createRequire(import.meta.url);
  return Object.fromEntries(
    SCHEMA_FILES.map((name) => [`${SCHEMA_FOLDER}/${name}`, readFileSync(resolve(`#dist/schemas/${name}`), "utf8")]),
  );
}
