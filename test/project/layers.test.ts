import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";

/** From the top. A folder may import from the rows below its own. */
const LAYERS = [
  ["cli"],
  ["server"],
  ["cluster"],
  ["engine"],
  ["cases", "init"],
  ["sdk"],
  ["explain", "telemetry", "mcp", "notify", "audit"],
  ["runtime"],
  ["workspace"],
  ["tools", "prompt", "graph"],
  ["session"],
  ["model", "sandbox", "store"],
  ["policy"],
  ["spec"],
  ["base"],
];
const PURE = ["spec", "policy", "session", "prompt", "graph"];

const rankOf = (path: string) => LAYERS.findIndex((row) => row.includes(path.split("/")[0] ?? ""));
const files = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) => /(?<!\.test)\.ts$/.test(file));
// esbuild finds every import that is left at run time, `import()` included.
const { metafile } = await build({
  absWorkingDir: resolve("src"),
  entryPoints: files,
  outdir: "unwritten",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  packages: "external",
  write: false,
  metafile: true,
});
const importsOf = (file: string) => metafile.inputs[file]?.imports ?? [];
const sources = files
  .filter((file) => file !== "index.ts")
  .map((file) => ({ file, folder: file.split("/")[0] ?? "", text: readFileSync(`src/${file}`, "utf8") }));

test("every folder has a layer, and its code imports only from below", () => {
  expect(sources.filter(({ file }) => rankOf(file) < 0).map(({ file }) => file)).toEqual([]);
  const upward = sources.flatMap(({ file, folder }) =>
    importsOf(file)
      .filter(({ path, external }) => !external && !path.startsWith(`${folder}/`) && rankOf(path) <= rankOf(file))
      .map(({ path }) => `${file} → ${path}`),
  );
  expect(upward).toEqual([]);
  expect(importsOf("server/default-engine.ts")).toContainEqual(
    expect.objectContaining({ path: "cluster/engine.ts", kind: "dynamic-import" }),
  );
});

test("importing the SDK loads no library but dotenv", () => {
  const loaded = new Set(["index.ts"]);
  for (const file of loaded) {
    for (const { path, kind } of importsOf(file)) if (kind !== "dynamic-import") loaded.add(path);
  }
  expect([...loaded].filter((path) => !/^node:|\.ts$/.test(path))).toEqual(["dotenv"]);
});

test("the pure folders use nothing from Node, and no randomness", () => {
  const impure = sources.filter(
    ({ file, folder, text }) =>
      PURE.includes(folder) &&
      (importsOf(file).some(({ path }) => path.startsWith("node:")) ||
        /\b(process\.\w|Buffer\.|Math\.random)/.test(text)),
  );
  expect(impure.map(({ file }) => file)).toEqual([]);
});

test("the built /spec entry runs where there is no Node", async () => {
  const { outputFiles } = await build({
    entryPoints: ["dist/spec.js"],
    bundle: true,
    globalName: "spec",
    write: false,
  });
  const validate = `${outputFiles[0]?.text}; spec.validateWorkflow("states: { a: { triggers: { manual: } } }").valid`;
  expect(runInNewContext(validate, { TextEncoder, TextDecoder, URL })).toBe(true);
});
