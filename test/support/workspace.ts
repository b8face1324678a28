// Temporary workspaces, and the built CLI run against them as a real process.
import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** The environment without any ARCHMAX_* setting of whoever runs the tests. */
export const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("ARCHMAX_")),
);

/** Writes files by path. Anything but text or bytes is written as JSON, which is also YAML. */
export function writeFiles(root: string, files: Record<string, unknown>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    writeFileSync(join(root, path), isRaw ? content : JSON.stringify(content, undefined, 1));
  }
}

/** A folder that is removed when the test ends. */
export function workspace(files: Record<string, unknown> = {}) {
  const root = mkdtempSync(join(tmpdir(), "archmax-test-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}

/** Runs the CLI in `root`. The promise also has the `child`, which is killed when the test ends. */
export function archmax(root: string, args: string[], env: Record<string, string | undefined> = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd: root, env: { ...cleanEnv, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  const ended = new Promise<typeof output & { code: number | null; json: () => ReturnType<typeof JSON.parse> }>(
    (done) => child.on("close", (code) => done({ ...output, code, json: () => JSON.parse(output.stdout) })),
  );
  return Object.assign(ended, { child, output });
}
