import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";

/** From the top. A folder may import from the rows below its own. */
const LAYERS = [
  ["cli"],
  ["cluster"],
  ["server"],
  ["cases", "init"],
  ["sdk"],
  ["explain", "telemetry", "mcp"],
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
const sources = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((file) => /\/.*(?<!\.test)\.ts$/.test(file))
  .map((file) => {
    const text = readFileSync(`src/${file}`, "utf8");
    const imports = Array.from(
      text.matchAll(/^(?:import|export) (?!type )[^;]*?from "(.+)";|[^f] import\("(.+?)"\)/gm),
      (match) => match[1] ?? match[2] ?? "",
    );
    return { file, folder: file.split("/")[0] ?? "", text, imports };
  });

test("every folder has a layer, and its code imports only from below", () => {
  expect(sources.filter(({ file }) => rankOf(file) < 0).map(({ file }) => file)).toEqual([]);
  const upward = sources.flatMap(({ file, folder, imports }) =>
    imports
      .filter((path) => path.startsWith("."))
      .map((path) => posix.join(posix.dirname(file), path))
      .filter(
        (path) =>
          path === "index.js" || (path.includes("/") && !path.startsWith(`${folder}/`) && rankOf(path) <= rankOf(file)),
      )
      .map((path) => `${file} → ${path}`),
  );
  expect(upward).toEqual([]);
});

test("the pure folders use nothing from Node, and no randomness", () => {
  const impure = sources.filter(
    ({ folder, text, imports }) =>
      PURE.includes(folder) &&
      (imports.some((path) => path.startsWith("node:")) || /\b(process\.\w|Buffer\.|Math\.random)/.test(text)),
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
