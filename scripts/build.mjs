// Bundles each entry point into dist/. Code that they share, or load on demand, becomes a chunk of its own.
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { toJSONSchema } from "zod";
import { buildConsole } from "./build-console.mjs";
import { bundling } from "./bundling.mjs";
import { writeLicenses } from "./licenses.mjs";

rmSync("dist", { recursive: true, force: true });
const main = await build({
  ...bundling,
  entryPoints: {
    index: "src/index.ts",
    cli: "src/cli/bin.ts",
    sandbox: "src/sandbox/index.ts",
    server: "src/server/index.ts",
    spec: "src/spec/index.ts",
    testing: "src/cases/index.ts",
  },
  format: "esm",
  splitting: true,
});
const worker = await build({
  ...bundling,
  entryPoints: { "sandbox-worker": "src/sandbox/worker.ts" },
  format: "cjs",
  outExtension: { ".js": ".cjs" },
});
copyFileSync("node_modules/quickjs-wasi/quickjs.wasm", "dist/quickjs.wasm");
writeLicenses("dist/THIRD-PARTY-LICENSES.txt", [main.metafile, worker.metafile, await buildConsole()]);

const schemas = {
  workflow: (await import("../dist/spec.js")).workflowSchema,
  case: (await import("../dist/testing.js")).caseSchema,
};
mkdirSync("dist/schemas");
for (const [name, schema] of Object.entries(schemas)) {
  const json = toJSONSchema(schema, { io: "input", target: "draft-7" });
  writeFileSync(`dist/schemas/${name}.schema.json`, `${JSON.stringify(json, undefined, 2)}\n`);
}
