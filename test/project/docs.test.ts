import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { caseSchema } from "../../src/cases/case-schema.js";
import { parseScript } from "../../src/spec/script-source.js";
import { readYaml } from "../../src/spec/yaml-file.js";
import { inspectWorkflow } from "../../src/workspace/definition.js";
import { call, flow, say } from "../support/flow.js";
import { archmax, workspace } from "../support/workspace.js";

const pages = [
  "README.md",
  "CONTRIBUTING.md",
  "SECURITY.md",
  "examples/retail/README.md",
  "examples/airline/README.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const blocks = pages.flatMap((page) =>
  Array.from(readFileSync(page, "utf8").matchAll(/^```(\w+)\n(.*?)^```/gms), ([, language, text = ""], index) => ({
    name: `${page.replace(/\W/g, "-")}-${index + 1}`,
    language,
    text,
  })),
);
const inLanguage = (language: string, pattern = /^/) =>
  blocks.filter((block) => block.language === language && pattern.test(block.text));

test("the TypeScript and JavaScript blocks compile against the built package", () => {
  const snippets = [...inLanguage("ts"), ...inLanguage("js")].map(({ name, language, text }) => [
    `app/${name}.${language}`,
    `${text}\nexport {};`,
  ]);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    allowJs: true,
    skipLibCheck: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
  };
  const root = workspace({
    ...Object.fromEntries(snippets),
    "app/package.json": { type: "module" },
    "app/tsconfig.json": { compilerOptions },
  });
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  mkdirSync(join(root, "app/node_modules"));
  symlinkSync(resolve("."), join(root, "app/node_modules/archmax-runtime"));
  const { status, stdout } = spawnSync(resolve("node_modules/.bin/tsc"), ["-p", "app"], {
    cwd: root,
    encoding: "utf8",
  });
  expect([status, stdout]).toEqual([0, ""]);
  for (const { text } of inLanguage("js", /\/sandbox"/)) expect(parseScript(text)).toHaveProperty("program");
});

test.each(inLanguage("yaml", /^states:/m))("the workflow in $name loads", async ({ text }) => {
  const scripts = Array.from(text.matchAll(/(?:script|check): ([\w/.-]+)/g), ([, path]) => [`workflows/w/${path}`, ""]);
  const rootDir = workspace({ "workflows/w/workflow.yaml": text, ...Object.fromEntries(scripts) });
  expect((await inspectWorkflow(rootDir, "w", {})).diagnostics.filter(({ field }) => field !== "instructions")).toEqual(
    [],
  );
});

test.each(inLanguage("yaml", /^steps:/m))("the case in $name is well formed", ({ name, text }) => {
  const file = readYaml(text, name);
  file.parse(caseSchema);
  expect(file.diagnostics).toEqual([]);
});

test("the README's workflow does what the README says", async () => {
  const refund = (amount: number, order_id = "A-7") => call("issue_refund", { order_id, amount });
  const get_order = { description: "", inputSchema: {}, readOnly: true, handler: () => ({ total: 120 }) };
  const { send, effects } = await flow(
    {},
    {
      files: {
        "workflows/main/workflow.yaml": inLanguage("yaml")[0]?.text,
        "workflows/main/checks/refund.js": inLanguage("js")[0]?.text,
      },
      tools: { get_order },
      results: { issue_refund: "" },
      answers: {
        help: [refund(5, "B-1"), refund(121), refund(120), say("Sent on."), say("Refunded."), refund(5), say("No.")],
      },
    },
  );
  const start = { message: "It arrived broken.", variables: { order_id: "A-7" } };
  expect((await send(start)).reply).toContain("Refund $120 for order A-7?");
  const { pending } = await send({ message: "Yes." });
  expect(effects).toEqual([]);
  expect((await send({ decision: { to: "approve", by: "finance", seq: pending?.seq } })).reply).toBe("Refunded.");
  expect((await send(start, "another")).kind).toBe("completed");
  expect(effects).toEqual([["issue_refund", { order_id: "A-7", amount: 120 }]]);
});

test("every command and option in the shell blocks exists", async () => {
  const { scripts } = JSON.parse(readFileSync("package.json", "utf8"));
  for (const page of pages) {
    for (const [, script] of readFileSync(page, "utf8").matchAll(/npm run (?:-s )?([\w:]+)/g))
      expect(scripts).toHaveProperty([script]);
  }
  const options = new Map<string, string[]>();
  for (const { text } of inLanguage("sh")) {
    for (const [, command = "", rest = ""] of text.matchAll(/\barchmax ((?:token )?\w+)([^#|\n]*)/g)) {
      options.set(command, [...(options.get(command) ?? []), ...(rest.match(/(?<= )--?[a-z][\w-]*/g) ?? [])]);
    }
  }
  for (const [command, used] of options) {
    const { stdout } = await archmax(".", [...command.split(" "), "--help"]);
    for (const text of [`Usage: archmax ${command}`, ...used]) expect(stdout).toContain(text);
  }
});

test("every link leads somewhere", () => {
  const anchorsOf = (file: string) =>
    Array.from(readFileSync(file, "utf8").matchAll(/^#+ (.+)/gm), ([, title = ""]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    Array.from(readFileSync(page, "utf8").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g))
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});
