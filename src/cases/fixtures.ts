// The files that a case gives its session, in `workspace` or as `attachments`.
import { readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { isObject } from "../base/json.js";
import { limits } from "../base/limits.js";
import type { InputFile } from "../sdk/inputs.js";

/** A mapping whose only key is `from` names a fixture. Any other value is the file's content. */
export function isFixture(value: unknown): value is { from: unknown } {
  return isObject(value) && Object.keys(value).join() === "from";
}

/** Where the fixture really is, once links are followed. */
export function locateFixture(testsDir: string, from: unknown): { path: string } | { problem: string } {
  if (typeof from !== "string" || from === "") return { problem: "'from' must be the path of a file under tests/." };
  const outside = {
    problem: `The fixture '${from}' lies outside tests/. Copy it there, and give its path from there.`,
  };
  const written = join(testsDir, from.replaceAll("\\", "/"));
  if (isAbsolute(from) || !isWithin(testsDir, written)) return outside;
  let path: string;
  try {
    path = realpathSync(written);
  } catch {
    return { problem: `There is no fixture '${from}'. Give its path from the workflow's tests/ folder.` };
  }
  if (!isWithin(realpathSync(testsDir), path)) return outside;
  const stats = statSync(path);
  if (!stats.isFile()) return { problem: `The fixture '${from}' is not a file. Name each file on its own.` };
  const tooLarge = `The fixture '${from}' is over the limit of ${limits.sessionFileBytes} bytes for a session's file.`;
  return stats.size > limits.sessionFileBytes ? { problem: tooLarge } : { path };
}

export function workspaceFiles(
  testsDir: string,
  workspace: Record<string, unknown>,
): Record<string, string | Uint8Array> {
  return Object.fromEntries(Object.entries(workspace).map(([path, value]) => [path, contentOf(testsDir, value)]));
}

export function attachedFiles(
  testsDir: string,
  attachments: readonly { name: string; content: unknown }[] | undefined,
): InputFile[] | undefined {
  return attachments?.map(({ name, content }) => ({ name, content: contentOf(testsDir, content) }));
}

function contentOf(testsDir: string, value: unknown): string | Uint8Array {
  if (!isFixture(value)) return typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const fixture = locateFixture(testsDir, value.from);
  if ("problem" in fixture) throw new Error(fixture.problem);
  return readFileSync(fixture.path);
}

function isWithin(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest.split(sep)[0] !== ".." && !isAbsolute(rest);
}
