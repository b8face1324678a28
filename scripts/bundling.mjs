// How imports are resolved in the package's bundles.
import { readdirSync, readFileSync } from "node:fs";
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

/** Libraries that many workspaces never need. */
export const LATE_LIBRARIES = ["acorn", "croner", "dotenv", "re2js"];

/** Each is a CommonJS file of its own, which a getter loads when one of its names is first used. */
const lateLibraries = {
  name: "late-libraries",
  setup(bundler) {
    // Written out, it would make the getters' module an ES module, which can have none.
    bundler.initialOptions.define = { CHUNK_URL: "import.meta.url" };
    const namespace = "late-library";
    const filter = new RegExp(`^(${LATE_LIBRARIES.join("|")})$`);
    bundler.onResolve({ filter }, ({ path }) => ({ path, namespace }));
    bundler.onLoad({ filter, namespace }, async ({ path }) => {
      const names = Object.keys(await import(path)).filter((name) => name !== "default");
      const load = `process.getBuiltinModule("node:module").createRequire(CHUNK_URL)("./${path}.cjs")`;
      const getters = names.map((name) => `get "${name}"() { return load()["${name}"]; }`);
      return { contents: `let library; const load = () => (library ??= ${load}); module.exports = { ${getters} };` };
    });
  },
};

/** The modules that are loaded on demand, or that are entry points on top of the SDK. */
function lazyModules() {
  const files = readdirSync("src", { recursive: true }).filter((file) => /(?<!\.test)\.ts$/.test(file));
  const imported = files.flatMap((file) =>
    Array.from(readFileSync(join("src", file), "utf8").matchAll(/import\("(\..+?)\.js"\)/g), ([, path]) =>
      resolve("src", file, "..", `${path}.ts`),
    ),
  );
  const modules = new Set([...imported, resolve("src/server/index.ts"), resolve("src/cases/index.ts")]);
  modules.delete(resolve("src/cli/main.ts"));
  return modules;
}

/**
 * esbuild makes a chunk for each set of entry points that share code, which would cut the SDK into some 80 files. When
 * each lazy module imports the whole SDK, and each command all that a turn needs, they share the same code in a few.
 */
const fewChunks = {
  name: "few-chunks",
  setup(bundler) {
    const lazy = lazyModules();
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (!lazy.has(path)) return undefined;
      const shared = ["src/index.ts", ...(path.startsWith(resolve("src/cli")) ? ["src/cli/commands/run.ts"] : [])];
      const imports = shared.map((file) => `import ${JSON.stringify(resolve(file))};`);
      return { contents: [readFileSync(path, "utf8"), ...imports].join("\n"), loader: "ts" };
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
  plugins: [builtIns],
  // Names are kept, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
};

/** For the entry points that share the SDK. */
export const splitting = { format: "esm", splitting: true, plugins: [builtIns, wholeZod, lateLibraries, fewChunks] };
