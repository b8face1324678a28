import fc from "fast-check";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { lostDigits } from "../base/json.js";
import { withModel } from "./record-answers.js";

const script = { work: [{ call: [{ tool: "look", input: { id: 1 } }] }, { say: "Done." }] };

const sources = [
  "# Top.\ntitle: t # Beside.\nsteps:\n  - send: Hi. # Last.\n# Foot.\n",
  "title:   'odd  spacing' # Beside.\nsteps: [{ send: Hi. }] # Last.",
  "\ufeff# Top.\r\ntitle: t\r\nmodel:\r\n  work:\r\n    - say: Old.\r\n\r\n# Steps.\r\nsteps: []\r\n",
  "model: {} # None yet.\nsteps: []\n",
  "model:\nsteps: []\n",
  "model: # Beside.\n  # First.\n  work:\n    # On one.\n    - say: Old. # After one.\n    - say: Two.\n    # On three.\n    - say: Three.\n  # Gone.\n  other: []\n# Steps.\nsteps: []\n",
  "steps: []\nmodel:\n  work:\n    - say: |\n        Old.\n# Foot.\n",
  "---\n  title: indented\n  steps:\n    - send: |\n        Hi.\n...\n",
  '{ "title": "t", "steps": [] }',
  '{ "model": { "old": [] }, "steps": [] }',
];

it.each(sources)("keeps the other keys and every comment of %j", (source) => {
  const changed = withModel(source, script);
  expect(parse(changed)).toEqual({ ...parse(source), model: script });
  for (const comment of source.match(/# [A-Z][\w ]*\./g) ?? []) expect(changed.split(comment)).toHaveLength(2);
  if (source.includes("\r\n")) expect(changed).not.toMatch(/[^\r]\n/);
  expect(withModel(changed, script)).toBe(changed);
});

it("leaves every byte before and after the answers", () => {
  expect(withModel("title:   'a'\nmodel: {}\n\nsteps: [ ]\n", script)).toBe(
    "title:   'a'\nmodel:\n  work:\n    - call: [ { tool: look, input: { id: 1 } } ]\n    - say: Done.\n\nsteps: [ ]\n",
  );
});

it("refuses to break an alias of the old answers", () => {
  const source = "model:\n  work:\n    - say: &text Hello.\nsteps:\n  - reply: { includes: *text }\n";
  expect(() => withModel(source, script)).toThrow("It is unchanged");
});

it("writes whatever a model may say", () => {
  const awkward = fc.string({ unit: fc.constantFrom("\n", "\r", " ", "\t", "#", ":", "-", '"', "a", "\0", "\u0085") });
  const text = fc.oneof(awkward, fc.string({ unit: "binary" }));
  const input = fc
    .dictionary(text, fc.oneof(text, fc.jsonValue({ maxDepth: 2 })))
    .filter((args) => !lostDigits(JSON.stringify(args)));
  fc.assert(
    fc.property(fc.constantFrom(...sources), text, input, (source, say, args) => {
      const answers = JSON.parse(JSON.stringify({ work: [{ call: [{ tool: "t", input: args }] }, { say }] }));
      expect(parse(withModel(source, answers)).model).toEqual(answers);
    }),
    { seed: 1, numRuns: 300 },
  );
});
