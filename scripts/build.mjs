// Bundles each entry point into dist/. Code that they share, or load on demand, becomes a chunk of its own.
import { existsSync, rmSync } from "node:fs";
import { build } from "esbuild";

const entryPoints = {
  index: "src/index.ts",
  cli: "src/cli/main.ts",
  sandbox: "src/sandbox/index.ts",
  "sandbox-worker": "src/sandbox/worker.ts",
  spec: "src/spec/index.ts",
  testing: "src/cases/index.ts",
};

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: Object.fromEntries(Object.entries(entryPoints).filter(([, file]) => existsSync(file))),
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  packages: "external",
  logLevel: "warning",
});
