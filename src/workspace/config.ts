import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { parse as parseEnv } from "dotenv";
import { ConfigurationError, messageOf } from "../base/errors.js";
import { readOptionalText } from "./read-text.js";

export type Environment = Record<string, string | undefined>;

export const CONFIG_FILES = ["archmax.config.ts", "archmax.config.js", "archmax.config.mjs"];

/** The workspace's `.env`, under the real environment. Node 20's own parser drops the key after a line of spaces. */
export function loadEnvironment(rootDir: string, real: Environment = process.env): Environment {
  const text = readOptionalText(join(rootDir, ".env"));
  return { ...(text === undefined ? {} : parseEnv(text)), ...real };
}

/** The default export of the workspace's config file, if it has one. */
export async function loadConfigFile(rootDir: string): Promise<{ name: string; config: object } | undefined> {
  const [file, other] = CONFIG_FILES.map((name) => join(rootDir, name)).filter((path) => existsSync(path));
  if (file === undefined) return undefined;
  const name = basename(file);
  if (other !== undefined)
    throw new ConfigurationError(`The workspace has both ${name} and ${basename(other)}. Keep one.`);

  const { default: config } = await importConfig(file).catch((cause) => {
    const [problem] = messageOf(cause).split("\nRequire stack");
    const remedy = /MODULE_NOT_FOUND$/.test(cause?.code)
      ? "Install it, or correct the import."
      : "Fix it, or remove it.";
    throw new ConfigurationError(`${name} could not be loaded: ${problem}. ${remedy}`, { cause });
  });
  if (typeof config !== "object" || config === null || Array.isArray(config)) {
    throw new ConfigurationError(`${name} must export its options as an object: export default { tools: { … } }`);
  }
  return { name, config };
}

/** A `.js` file goes through jiti too, since it is ES module syntax whatever a package.json nearby says. */
async function importConfig(file: string): Promise<{ default?: unknown }> {
  if (file.endsWith(".mjs")) return import(pathToFileURL(file).href);
  const { createJiti } = await import("jiti");
  return createJiti(import.meta.url, { interopDefault: false }).import(file);
}
