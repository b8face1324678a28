// How imports are resolved in the package's bundles.
import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, relative, resolve } from "node:path";

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** Importing a module of Node's evaluates each of its lazy exports, and loads all that they need. Asking for it does not. */
const builtIns = {
  name: "built-ins",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind, importer }) => {
      if (!isBuiltin(path) || kind === "dynamic-import") return undefined;
      // Each importer gets a copy of its own, since a shared one would become a file.
      const suffix = `?${kind}-${relative(".", importer).replaceAll("node_modules", "")}`;
      return { path: path.replace(/^node:/, ""), namespace: "built-in", suffix };
    });
    bundler.onLoad({ filter: /./, namespace: "built-in" }, ({ path, suffix }) => {
      const module = `/* @__PURE__ */ process.getBuiltinModule("node:${path}")`;
      // Commander needs it only for subcommands that are programs of their own.
      if (path === "child_process" && suffix.includes("/commander/")) return { contents: "module.exports = {};" };
      if (suffix.startsWith("?require-call")) return { contents: `module.exports = ${module};` };
      const names = Object.keys(process.getBuiltinModule(path)).filter((name) => name !== "default");
      const members = names.map((name) => `export const ${name} = /* @__PURE__ */ Reflect.get(builtIn, "${name}");`);
      return { contents: [`const builtIn = ${module};`, "export default builtIn;", ...members].join("\n") };
    });
  },
};

/** The server and MCP use all of Zod. They get a copy of their own, so that start-up loads only what `zod/mini` needs. */
const wholeZod = {
  name: "whole-zod",
  setup(bundler) {
    const namespace = "whole-zod";
    bundler.onResolve({ filter: /^zod(\/v[34])?$/ }, ({ path }) => ({
      path: resolve("node_modules", path, "index.js"),
      namespace,
    }));
    bundler.onResolve({ filter: /^\./, namespace }, ({ path, importer }) => ({
      path: join(importer, "..", path),
      namespace,
    }));
    bundler.onLoad({ filter: /./, namespace }, ({ path }) => ({ contents: readFileSync(path) }));
  },
};

/**
 * esbuild makes a chunk for each set of entry points that share code, which would cut the SDK into some 80 files. When
 * all that is loaded on demand imports the whole SDK, they share the same code, and it stays in a few.
 */
const fewChunks = {
  name: "few-chunks",
  setup(bundler) {
    const entries = new Set(["src/server/index.ts", "src/cases/index.ts"].map((path) => resolve(path)));
    bundler.onResolve({ filter: /^\./ }, ({ path, kind, resolveDir }) => {
      if (kind === "dynamic-import" && path !== "./main.js") entries.add(join(resolveDir, path.replace(/js$/, "ts")));
    });
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (!entries.has(path)) return undefined;
      return {
        contents: `${readFileSync(path, "utf8")}\nimport ${JSON.stringify(resolve("src/index.ts"))};`,
        loader: "ts",
      };
    });
  },
};

/** What users install stays an import. The rest is bundled, because finding and reading its files is slow. */
export const bundling = {
  outdir: "dist",
  bundle: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  external: Object.keys({ ...dependencies, ...peerDependencies }),
  // The ES module build of yaml, which needs nothing from Node.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  plugins: [builtIns, wholeZod, fewChunks],
  // Names are kept, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
};
