// Installs the package as a user would. It needs the npm registry, so it is not part of `npm test`.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { workflowFiles } from "../support/flow.js";
import { cleanEnv, workspace, writeFiles } from "../support/workspace.js";

const env = { ...cleanEnv, NEXT_TELEMETRY_DISABLED: "1" };
const run = (cwd: string, command: string, ...args: string[]) =>
  execFileSync(command, args, { cwd, env, encoding: "utf8" });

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

const countWorkflow = workflowFiles(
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
);

const sources = {
  tarball: (root: string) =>
    join(root, run(".", "npm", "pack", "--silent", "--pack-destination", root).trim().split("\n").at(-1) ?? ""),
  git: () => `git+file://${resolve(".")}#${run(".", "git", "rev-parse", "HEAD").trim()}`,
};

const install = (root: string, ...packages: string[]) =>
  run(root, "npm", "install", "--no-audit", "--no-fund", ...packages);

test.each(Object.entries(sources))("installed from %s, it runs a workflow and its types resolve", (_, source) => {
  const root = workspace({
    "package.json": { name: "consumer", private: true, type: "module" },
    "tsconfig.json": {
      compilerOptions: { strict: true, module: "nodenext", target: "es2023", types: ["node"] },
      files: ["main.ts"],
    },
    "main.ts": consumer,
  });
  install(root, source(root), "@types/node@20", "zod@4");
  for (const peer of ["pg", "@dbos-inc"]) expect(existsSync(join(root, "node_modules", peer))).toBe(false);

  run(root, "npx", "archmax", "init");
  expect(run(root, "npx", "archmax", "test")).toMatch(/[1-9] passed, 0 failed/);

  writeFiles(root, countWorkflow);
  run(root, resolve("node_modules/.bin/tsc"));
  expect(JSON.parse(run(root, process.execPath, "main.js"))).toEqual([{ twice: "42" }, "a", ["n"], true]);
  expect(run(root, "npx", "archmax", "sessions")).toMatch(/s +count +completed/);
});

const bundledApp = `
import { createServer } from "archmax-runtime/server";

export async function answer() {
  const double = { description: "Doubles.", inputSchema: { type: "object" }, handler: ({ n }) => n * 2 };
  const server = await createServer({ tools: { double } });
  const { returns } = await (await server.runtime.workflow("count")).send(undefined, { variables: { n: 21 } });
  const { status } = await server.fetch(new Request("http://localhost/console.js"));
  await server.close();
  return { returns, status };
}
`;

test("with the one documented line, esbuild and Next.js build an app that runs a script and serves the console", async () => {
  const docs = readFileSync("docs/sdk.md", "utf8");
  const root = workspace({
    ...countWorkflow,
    "package.json": { name: "consumer", private: true, type: "module" },
    "next.config.mjs": /^export default .*serverExternalPackages.*$/m.exec(docs)?.[0],
    "answer.js": bundledApp,
    "main.js": 'import { answer } from "./answer.js"; console.log(JSON.stringify(await answer()));',
    "app/route.js":
      'import { answer } from "../answer.js"; export const POST = async () => Response.json(await answer());',
  });
  install(root, sources.tarball(root), "next@16", "react@19", "react-dom@19");
  const expected = { returns: { twice: "42" }, status: 200 };

  const external = /--external:[\w-]+/.exec(docs)?.[0];
  const flags = ["--bundle", "--platform=node", "--format=esm", "--outfile=out/main.js", external];
  run(root, resolve("node_modules/.bin/esbuild"), "main.js", ...flags);
  expect(JSON.parse(run(root, process.execPath, "out/main.js"))).toEqual(expected);

  const next = join(root, "node_modules/next/dist/bin/next");
  run(root, process.execPath, next, "build");
  const server = spawn(process.execPath, [next, "start", "--hostname", "127.0.0.1", "--port", "0"], { cwd: root, env });
  const exited = once(server, "exit");
  onTestFinished(async () => {
    server.kill("SIGKILL");
    await exited;
  });
  let output = "";
  server.stdout.on("data", (chunk) => {
    output += chunk;
  });
  await expect.poll(() => output, { timeout: 60_000 }).toContain("Ready");
  const response = await fetch(String(/http:\/\/127\.0\.0\.1:\d+/.exec(output)), { method: "POST" });
  expect(await response.json()).toEqual(expected);
});
