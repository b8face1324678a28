import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { cleanEnv, workspace } from "../support/workspace.js";

it("runs without the PostgreSQL packages, and names their install command when they are needed", async () => {
  const root = workspace({
    "workflows/w/workflow.yaml": {
      states: { a: { type: "code", script: "scripts/a.js", triggers: { manual: null } } },
    },
    "workflows/w/scripts/a.js": "export default async () => {};",
  });
  const installed = workspace();
  for (const path of ["dist", "package.json"]) cpSync(path, join(installed, path), { recursive: true });
  for (const name of Object.keys(JSON.parse(readFileSync("package.json", "utf8")).dependencies)) {
    const link = join(installed, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(resolve("node_modules", name), link, "junction");
  }
  const archmax = (args: string[], env = {}) =>
    promisify(execFile)(process.execPath, [join(installed, "dist/cli.js"), ...args], {
      cwd: root,
      env: { ...cleanEnv, ...env },
    });

  expect(JSON.parse((await archmax(["run", "--json"])).stdout)).toMatchObject({ kind: "completed" });
  const url = "postgres:///never-reached";
  const refusal = { code: 1, stderr: expect.stringContaining("npm install pg@8 @dbos-inc/dbos-sdk@5") };
  await expect(archmax(["run"], { ARCHMAX_DATABASE_URL: url })).rejects.toMatchObject(refusal);
  await expect(archmax(["migrate", "--to", url])).rejects.toMatchObject(refusal);
});
