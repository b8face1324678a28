// Bundles our own source into dist/. Every library stays an import, which users can audit, update and deduplicate.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { toJSONSchema } from "zod";
import { buildConsole } from "./build-console.mjs";

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build({
    entryPoints: {
      index: "src/index.ts",
      cli: "src/cli/bin.ts",
      sandbox: "src/sandbox/index.ts",
      "sandbox-worker": "src/sandbox/worker.ts",
      "pdf-worker": "src/tools/files/pdf-worker.ts",
      server: "src/server/index.ts",
      spec: "src/spec/index.ts",
      testing: "src/cases/index.ts",
    },
    outdir: "dist",
    bundle: true,
    packages: "external",
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    sourcemap: true,
    logLevel: "warning",
  }),
  buildConsole(),
]);

const schemas = {
  workflow: (await import("../dist/spec.js")).workflowSchema,
  case: (await import("../dist/testing.js")).caseSchema,
};
mkdirSync("dist/schemas");
for (const [name, schema] of Object.entries(schemas)) {
  const json = toJSONSchema(schema, { io: "input", target: "draft-7" });
  writeFileSync(`dist/schemas/${name}.schema.json`, `${JSON.stringify(json, undefined, 2)}\n`);
}
