// Bundles each entry point into dist/. Code that they share, or load on demand, becomes a chunk of its own.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { build } from "esbuild";
import { toJSONSchema } from "zod";
import { buildConsole } from "./build-console.mjs";
import { writeLicenses } from "./licenses.mjs";

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...dependencies, ...peerDependencies });

/** What users install stays an import. The rest is bundled, because finding and reading its files is most of start-up. */
const imports = {
  name: "imports",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind, namespace }) => {
      // An ES module has no require, so a CommonJS library gets Node's modules through one that imports them.
      if (isBuiltin(path))
        return kind === "require-call" && namespace === "file" ? { path, namespace: "builtin" } : undefined;
      const isInstalled = installed.some((name) => path === name || path.startsWith(`${name}/`));
      return isInstalled && path !== "zod/mini" ? { path, external: true } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({ contents: `export * from "${path}";` }));
  },
};

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: {
    index: "src/index.ts",
    cli: "src/cli/main.ts",
    sandbox: "src/sandbox/index.ts",
    "sandbox-worker": "src/sandbox/worker.ts",
    server: "src/server/index.ts",
    spec: "src/spec/index.ts",
    testing: "src/cases/index.ts",
  },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  // The ES module build of yaml, which needs nothing from Node.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  plugins: [imports],
  metafile: true,
  logLevel: "warning",
});
writeLicenses("dist/THIRD-PARTY-LICENSES.txt", [metafile, await buildConsole()]);

const schemas = {
  workflow: (await import("../dist/spec.js")).workflowSchema,
  case: (await import("../dist/testing.js")).caseSchema,
};
mkdirSync("dist/schemas");
for (const [name, schema] of Object.entries(schemas)) {
  const json = toJSONSchema(schema, { io: "input", target: "draft-7" });
  writeFileSync(`dist/schemas/${name}.schema.json`, `${JSON.stringify(json, undefined, 2)}\n`);
}
