// Installs the package as a user would. It needs the npm registry, so it is not part of `npm test`.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { workflowFiles } from "../support/flow.js";
import { cleanEnv, workspace, writeFiles } from "../support/workspace.js";

const run = (cwd: string, command: string, ...args: string[]) =>
  execFileSync(command, args, { cwd, env: cleanEnv, encoding: "utf8" });

const consumer = `
import { createAgent } from "archmax-runtime";
import type { CodeStateInput } from "archmax-runtime/sandbox";
import * as server from "archmax-runtime/server";
import { signatureJsonSchema } from "archmax-runtime/spec";
import { scriptedModel } from "archmax-runtime/testing";
import { z } from "zod";

const agent = await createAgent({
  workflow: "count",
  model: scriptedModel({}),
  tools: {
    double: {
      description: "Doubles.",
      inputSchema: z.object({ n: z.number() }),
      handler(input) {
        // @ts-expect-error The input is typed by its schema.
        input.other;
        return input.n * 2;
      },
    },
  },
});
const state: CodeStateInput["state"] = "a";
const { returns } = await agent.workflow.send("s", { variables: { n: 21 } });
console.log(JSON.stringify([returns, state, signatureJsonSchema(["n"]).required, Object.keys(server).length > 0]));
await agent.close();
`;

const sources = {
  tarball: (root: string) =>
    join(root, run(".", "npm", "pack", "--silent", "--pack-destination", root).trim().split("\n").at(-1) ?? ""),
  git: () => `git+file://${resolve(".")}#${run(".", "git", "rev-parse", "HEAD").trim()}`,
};

test.each(Object.entries(sources))("installed from %s, it runs a workflow and its types resolve", (_, source) => {
  const root = workspace({
    "package.json": { name: "consumer", private: true, type: "module" },
    "tsconfig.json": {
      compilerOptions: { strict: true, module: "nodenext", target: "es2023", types: ["node"] },
      files: ["main.ts"],
    },
    "main.ts": consumer,
  });
  run(root, "npm", "install", "--no-audit", "--no-fund", source(root), "@types/node@20", "zod@4");
  for (const peer of ["pg", "@dbos-inc"]) expect(existsSync(join(root, "node_modules", peer))).toBe(false);

  run(root, "npx", "archmax", "init");
  expect(run(root, "npx", "archmax", "test")).toMatch(/[1-9] passed, 0 failed/);

  writeFiles(
    root,
    workflowFiles(
      "count",
      {
        states: {
          a: {
            type: "code",
            script: "scripts/a.js",
            triggers: { manual: { returns: ["twice"] } },
            tools: { allow: ["double"] },
          },
        },
      },
      {
        a: "await tools.archmax_set_variables({ variables: { twice: await tools.double({ n: args.variables.n }) } });",
      },
    ),
  );
  run(root, resolve("node_modules/.bin/tsc"));
  expect(JSON.parse(run(root, process.execPath, "main.js"))).toEqual([{ twice: "42" }, "a", ["n"], true]);
  expect(run(root, "npx", "archmax", "sessions")).toMatch(/s +count +completed/);
});
