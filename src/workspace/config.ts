import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { parse as parseEnv } from "dotenv";
import { ConfigurationError, messageOf } from "../base/errors.js";
import { nearest } from "../spec/suggest.js";
import { namesIn } from "./folders.js";
import { readOptionalText, readText } from "./read-text.js";

export type Environment = Record<string, string | undefined>;

export const CONFIG_FILES = ["archmax.config.ts", "archmax.config.js", "archmax.config.mjs"];
const CONFIG_LOOKALIKE = /^archmax[._-]config\.([cm]?[jt]s|json|ya?ml)(\.txt)?$/i;

/** Without one of these everything still runs, on another store or with a weaker key, so a slip would go unnoticed. */
const QUIET_SETTINGS = ["ARCHMAX_DATABASE_URL", "ARCHMAX_CONTEXT_KEY"];

/** The workspace's `.env`, under the real environment. Node 20's own parser drops the key after a line of spaces. */
export function loadEnvironment(rootDir: string, real: Environment = process.env): Environment {
  const text = readOptionalText(join(rootDir, ".env"));
  const written = text === undefined ? {} : parseEnv(text);
  const env: Environment = { ...written, ...real };
  const unset = QUIET_SETTINGS.filter((name) => env[name] === undefined);
  for (const name of Object.keys(written)) {
    // One slip at most: ARCHMAX_API_BASE_URL is only three from ARCHMAX_DATABASE_URL.
    const meant = nearest(name, unset, 1);
    if (meant) throw new ConfigurationError(`.env sets ${name}, which is no setting. Write ${meant}, or remove it.`);
  }
  return env;
}

/** The default export of the workspace's config file, if it has one. */
export async function loadConfigFile(rootDir: string): Promise<{ name: string; config: object } | undefined> {
  const [file, other] = CONFIG_FILES.map((name) => join(rootDir, name)).filter((path) => existsSync(path));
  if (file === undefined) {
    const misnamed = namesIn(rootDir).find((name) => CONFIG_LOOKALIKE.test(name));
    if (misnamed === undefined) return undefined;
    throw new ConfigurationError(`${misnamed} is not read. Name the config file archmax.config.ts, .js or .mjs.`);
  }
  const name = basename(file);
  if (other !== undefined)
    throw new ConfigurationError(`The workspace has both ${name} and ${basename(other)}. Keep one.`);

  const { default: config } = await importConfig(file).catch(async (cause) => {
    const [problem] = messageOf(cause).split("\nRequire stack");
    const remedy = /MODULE_NOT_FOUND$/.test(cause?.code)
      ? "Install it, or correct the import."
      : `Fix it${await placeOf(cause, file)}.`;
    throw new ConfigurationError(`${name} could not be loaded: ${problem}. ${remedy}`, { cause });
  });
  if (typeof config !== "object" || config === null || Array.isArray(config)) {
    throw new ConfigurationError(`${name} must export its options as an object: export default { tools: { … } }`);
  }
  return { name, config };
}

/** The words " at line 7", if the config's own line is known. Node gives none with a module's syntax error. */
async function placeOf(cause: unknown, file: string): Promise<string> {
  const { parseScript } = await import("../spec/script-source.js");
  const thrownAt = cause instanceof Error ? /archmax\.config\.\w+:(\d+)/.exec(cause.stack ?? "")?.[1] : undefined;
  const parsed = cause instanceof SyntaxError && file.endsWith(".mjs") ? parseScript(readText(file)) : undefined;
  const line = thrownAt ?? (parsed && "problem" in parsed && !parsed.isImport ? parsed.line : undefined);
  return line === undefined ? "" : ` at line ${line}`;
}

/** A `.js` file goes through jiti too, since it is ES module syntax whatever a package.json nearby says. */
async function importConfig(file: string): Promise<{ default?: unknown }> {
  if (file.endsWith(".mjs")) return import(pathToFileURL(file).href);
  const { createJiti } = await import("jiti");
  return createJiti(import.meta.url, { interopDefault: false }).import(file);
}
