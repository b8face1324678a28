import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { runShop, sale, shopWith } from "../support/cases.js";

const steps = "steps:\n  - send: Hi.\n  - succeeded: true\n";

const rows: [what: string, text: string, line: number, message: RegExp][] = [
  ["broken YAML", `${steps}title: a: b\n`, 4, /not valid YAML/],
  ["a no-break space", `title:\u00a0t\n${steps}`, 1, /no-break spaces/],
  ["a Markdown fence", `\`\`\`yaml\n${steps}\`\`\`\n`, 1, /Markdown fences/],
  ["an empty file", "", 1, /mapping/],
  ["a list", "- send: Hi.\n", 1, /mapping/],
  ["an unknown key", `${steps}mock: []\n`, 4, /'mocks'/],
  ["a misspelt assertion", `${steps}  - reachedstate: done\n`, 4, /reachedState/],
  ["a misspelt key in an assertion", `${steps}  - parked: { chanel: input }\n`, 4, /channel/],
  ["a false assertion", `${steps}  - succeeded: false\n`, 4, /true/],
  ["a trail with no count", `${steps}  - trail: { to: done }\n`, 4, /count/],
  ["a score above 1", `${steps}  - grade: { closedQA: Good?, atLeast: 7 }\n`, 4, /1/],
  ["two keys in a step", "steps:\n  - send: Hi.\n    succeeded: true\n", 2, /dash of its own/],
  ["no assertion", "title: t\nsteps:\n  - send: Hi.\n", 2, /no assertion/],
  ["no steps", "title: t\n", 1, /no assertion/],
  ["an assertion before any turn", "steps:\n  - succeeded: true\n  - send: Hi.\n", 2, /no turn/],
  ["an empty reply", `${steps}  - reply: {}\n`, 4, /asserts nothing/],
  ["empty variables", `${steps}  - variables: { expect: {} }\n`, 4, /asserts nothing/],
  ["a path with no value", `${steps}  - variables: { expect: { a: 1 }, path: { b: c } }\n`, 4, /'b' has a path/],
  [
    "a broken pattern",
    `${steps}  - reply:\n      includes:\n        - fine\n        - /(a/\n`,
    7,
    /regular expression/,
  ],
  ["an unknown flag", `${steps}  - rejected: /a/x\n`, 4, /flags/],
  ["a broken pattern in a mock", `${steps}mocks:\n  - { tool: t, whenInput: { a: "/[/" }, result: 1 }\n`, 5, /regular/],
  ["a mock with no answer", `${steps}mocks:\n  - tool: t\n`, 5, /either 'result' or 'error'/],
  ["a mock with two answers", `${steps}mocks:\n  - { tool: t, result: 1, error: e }\n`, 5, /either/],
  ["an answer that also fails", `${steps}model:\n  intake:\n    - { say: a, error: b }\n`, 6, /'error' has no/],
  ["a clock with no offset", `${steps}clock: 2030-01-31 09:00\n`, 4, /2030-01-31T09:00:00Z/],
  ["a malformed variable name", `${steps}variables: { Bad Name: 1 }\n`, 4, /Bad Name/],
  ["a missing fixture", `${steps}workspace:\n  a.txt: { from: nowhere.txt }\n`, 5, /no fixture 'nowhere.txt'/],
  ["a fixture outside tests/", `${steps}workspace:\n  a.txt: { from: ../workflow.yaml }\n`, 5, /outside tests/],
  ["a fixture that is a folder", `${steps}workspace:\n  a.txt: { from: . }\n`, 5, /not a file/],
  ["a file outside the session", `${steps}workspace:\n  ../a.txt: text\n`, 5, /\.\./],
];

describe("a malformed case", () => {
  it.each(rows)("is refused with its place: %s", async (_, text, line, message) => {
    const onResult = vi.fn();
    const error = await runShop(shopWith({ a: sale, bad: text }), { onResult }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "CaseLoadError" });
    expect(error.diagnostics[0]).toMatchObject({ line, message: expect.stringMatching(message) });
    expect(error.message).toContain(`workflows/shop/tests/bad.test.yaml:${line}:`);
    expect(onResult).not.toHaveBeenCalled();
  });

  it("cannot reach outside tests/ through a link", async () => {
    const root = shopWith({ a: { ...sale, workspace: { "a.txt": { from: "link" } } } });
    symlinkSync("../workflow.yaml", join(root, "workflows/shop/tests/link"));
    await expect(runShop(root)).rejects.toThrow("outside tests/");
  });
});

it.each(["\r\n", "\r"])("runs a case with a byte order mark and %j line ends", async (newline) => {
  const text = `\ufeffmodel:\n  intake:\n    - say: Grüezi.\n\n${steps}  - reply: { includes: Grüezi. }\n`;
  expect(await runShop(shopWith({ a: text.replaceAll("\n", newline) }))).toMatchObject({ passed: 1 });
});

it("warns of a state that the workflow lacks, which would otherwise pass unseen", async () => {
  const { cases } = await runShop(
    shopWith({ a: { ...sale, steps: [...sale.steps, { trail: { to: "aproval", count: 0 } }] } }),
  );
  expect(cases[0].warnings).toEqual([expect.stringMatching(/a.test.yaml:\d+: .*Did you mean 'approval'/)]);
});
