// Bundles each entry point into dist/. Code that they share, or load on demand, becomes a chunk of its own.
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { toJSONSchema } from "zod";
import { buildConsole } from "./build-console.mjs";
import { bundling, LATE_LIBRARIES, splitting } from "./bundling.mjs";
import { writeLicenses } from "./licenses.mjs";

rmSync("dist", { recursive: true, force: true });
const main = await build({
  ...bundling,
  ...splitting,
  entryPoints: {
    index: "src/index.ts",
    cli: "src/cli/bin.ts",
    sandbox: "src/sandbox/index.ts",
    server: "src/server/index.ts",
    testing: "src/cases/index.ts",
  },
});
// It shares no chunk, since those may use Node.
const spec = await build({ ...bundling, entryPoints: { spec: "src/spec/index.ts" }, format: "esm" });
const commonJs = await build({
  ...bundling,
  entryPoints: [
    { in: "src/sandbox/worker.ts", out: "sandbox-worker" },
    ...LATE_LIBRARIES.map((name) => ({ in: name, out: name })),
  ],
  format: "cjs",
  outExtension: { ".js": ".cjs" },
});
copyFileSync("node_modules/quickjs-wasi/quickjs.wasm", "dist/quickjs.wasm");
writeLicenses("dist/THIRD-PARTY-LICENSES.txt", [main.metafile, spec.metafile, commonJs.metafile, await buildConsole()]);

const schemas = {
  workflow: (await import("../dist/spec.js")).workflowSchema,
  case: (await import("../dist/testing.js")).caseSchema,
};
mkdirSync("dist/schemas");
for (const [name, schema] of Object.entries(schemas)) {
  const json = toJSONSchema(schema, { io: "input", target: "draft-7" });
  writeFileSync(`dist/schemas/${name}.schema.json`, `${JSON.stringify(json, undefined, 2)}\n`);
}
