import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { validateWorkflow } from "./validate-workflow.js";

const start = { triggers: { manual: null } };
const to = (...slugs: string[]) => ({ transitions: slugs.map((slug) => ({ to: slug, description: "When." })) });
const script = { type: "code", script: "scripts/a.js" };
const person = { type: "human", instructions: "Decide." };
const grader = { type: "grader", instructions: "Check." };
const guarded = { tools: { allow: [{ tool: "pay", args: { id: ["${{order}}"] } }] } };
const facts = { tools: new Set(["pay"]), skills: new Set(["billing"]), mounts: new Set(["docs"]), priced: false };

/** Diagnostics as `field: message`, for a workflow whose state `a` is the start. */
function found(severity: string, a: object, others = {}, root = {}) {
  const text = JSON.stringify({ instructions: "Help.", ...root, states: { a: { ...start, ...a }, ...others } });
  const { diagnostics } = validateWorkflow(text, facts);
  return diagnostics.filter((each) => each.severity === severity).map(({ field, message }) => `${field}: ${message}`);
}
const returning = (entry: unknown) => ({ triggers: { manual: { returns: [entry] } } });
const ruled = (rules: object) => returning({ name: "v", ...rules });

test.each<[RegExp, object, object?, object?]>([
  [/^states.a.transtions: .*Did you mean 'transitions'/, { transtions: [] }],
  [/^setting: .*Did you mean 'settings'/, {}, {}, { setting: {} }],
  [/^states.a.type: .*Did you mean 'human'/, { type: "Human" }],
  [/^states.a.tools.allow.0.arg: .*Did you mean 'args'/, { tools: { allow: [{ tool: "pay", arg: {} }] } }],
  [/^states.a.tools.allow.0: This must be text or a mapping, not 4/, { tools: { allow: [4] } }],
  [/^tools.allow_always: This must be a list, not empty/, {}, {}, { tools: { allow_always: null } }],
  [/^states.Next: 'Next' is not a slug/, {}, { Next: {} }],
  [/^runtime.version: /, {}, {}, { runtime: { engine: "archmax-harness", version: "4" } }],
  [/^settings.timeoutMs: This must be at least 1/, {}, {}, { settings: { timeoutMs: 0 } }],
  [/^budget.maxCostUsd: .*without prices/, {}, {}, { budget: { maxCostUsd: 1 } }],
  [/^states.a.transitions.0.to: .*Did you mean 'review'/, to("reveiw"), { review: {} }],
  [/^states.a.on_error: There is no state 'z'/, { on_error: "z" }],
  [/^states.a.transitions.0.description: .*code state 'b'/, { transitions: [{ to: "b" }] }, { b: script }],
  [/^states.a.script: A code state needs/, { type: "code" }],
  [/^states.a.script: .*inside scripts/, { type: "code", script: "scripts/../a.js" }],
  [/^states.a.script: .*inside scripts/, { type: "code", script: "scripts/a.ts" }],
  [/^states.a.script: Only a code state/, { script: "scripts/a.js" }],
  ...["instructions", "model"].map((key): [RegExp, object] => [
    new RegExp(`^states.a.${key}: A code`),
    { ...script, [key]: "x" },
  ]),
  [/^states.a.budget: A code/, { ...script, budget: {} }],
  [/^states.a.evidence: Only a human/, { ...script, evidence: ["a"] }],
  [/^states.a.approvers: Only a human/, { approvers: ["finance"] }],
  [
    /^states.a.tools.allow.0: A code state is never offered 'archmax_eval'/,
    { ...script, tools: { allow: ["archmax_eval"] } },
  ],
  [/^states.a.instructions: A grader/, { ...grader, instructions: " ", ...to("b") }, { b: {} }],
  [/^states.a.transitions: A grader/, grader],
  [/^states.a.budget.maxParks: /, { ...grader, ...to("b"), budget: { maxParks: 1 } }, { b: {} }],
  [/^states.a.transitions.0.to: .*itself/, { ...person, ...to("a") }],
  [
    /^states.a.transitions.1.type: /,
    { ...person, transitions: ["b", "c"].map((to) => ({ to, type: "approve" })) },
    { b: {}, c: {} },
  ],
  [/^states.a.locks: /, { ...person, ...to("b"), locks: ["x"] }, { b: {} }],
  [/^states.a.timeout.after: /, { ...person, ...to("b"), timeout: { after: "soon", to: "b" } }, { b: {} }],
  [/^states.a.locks.0: 'title'/, { locks: ["title"] }],
  [/^states.b.locks.0: .*both 'a' and 'b'/, { locks: ["x"] }, { b: { locks: ["x"] } }],
  [/^states.a.after.0.rubric: .*type: grader/s, { after: [{ rubric: "Be kind." }] }],
  [/^states.a.tools.allow.0: '\*' is legal only in a denial/, { tools: { allow: ["*"] } }],
  [/^states.a.tools.allow.0: .*never closed/, { tools: { allow: [{ tool: "pay", args: { id: "${{order" } }] } }],
  [/^states: No state declares a trigger/, { triggers: {} }],
  [/^states.b.triggers.manual: .*both 'a' and 'b'/, {}, { b: start }],
  [/^states.a.triggers.chat.entry: .*'chat'/, { triggers: { chat: { entry: "a" } } }],
  [/^states.a.triggers.chat.name: .*'chat'/, { triggers: { chat: { name: "b" } } }],
  [/^states.a.triggers.chat.session: .*not a path/, { triggers: { chat: { session: "a." } } }],
  [/^states.a.triggers.chat.message: .*not a path/, { triggers: { chat: { message: "${{a}}" } } }],
  [/^states.a.triggers.chat.connection: /, { triggers: { chat: { connection: [] } } }],
  [/\.schedule: This is not a cron/, { triggers: { tick: { schedule: "daily" } } }],
  [/\.timezone: There is no time zone/, { triggers: { tick: { schedule: "0 9 * * *", timezone: "Mars/Base" } } }],
  ...["note", "title", "trigger"].map((name): [RegExp, object] => [/cannot be a return/, returning(name)]),
  [/returns.0: 'Total' is not a variable name/, returning("Total")],
  [/\.minimum: 'minimum' needs the type/, ruled({ type: "string", minimum: 1 })],
  [/\.maximum: This must be a date/, ruled({ type: "date", maximum: 3 })],
  [/\.minimum: No value lies between/, ruled({ type: "integer", minimum: 1.2, maximum: 1.8 })],
  [/\.pattern: .*no lookaround/, ruled({ type: "string", pattern: "(?=a)" })],
  [/\.pattern: .*no backreference/, ruled({ type: "string", pattern: "(a)\\1" })],
  [/\.enum: An option breaks/, ruled({ type: "string", enum: ["long"], maxLength: 2 })],
  [/\.maxSize: /, ruled({ type: "file", maxSize: "big" })],
])("refuses %s", (expected, ...workflow) => {
  expect(found("error", ...workflow)).toEqual([expect.stringMatching(expected)]);
});

test.each<[RegExp, object, object?, object?]>([
  [/^instructions: /, {}, {}, { instructions: undefined }],
  [/^states.b: Nothing leads/, {}, { b: {} }],
  [/^states.a: .*no way out/, { ...script, ...to("a") }],
  [/requries: .*Did you mean 'requires'/, { triggers: { manual: { requries: [] } } }],
  [/Nothing guarantees that 'order' is set in 'a'/, guarded],
  [
    /Nothing guarantees that 'order' is set in 'b'/,
    { requires: ["order"], locks: ["order"], ...to("b"), on_error: "b" },
    { b: guarded },
  ],
  [/can rewrite 'order' in 'b'/, { requires: ["order"], ...to("b") }, { b: guarded }],
  [/can rewrite 'order' in 'a'/, { ...guarded, triggers: { manual: { requires: ["order"], returns: ["order"] } } }],
  [
    /^states.a.on_error: 'c' .*code state 'b'/,
    { ...to("b"), on_error: "c" },
    { b: { ...script, ...to("d", "c") }, c: { tools: { allow: ["pay"] } }, d: { on_error: "c" } },
  ],
  [/^states.a.on_error: 'c' .*human state 'b'/, { ...to("b"), on_error: "c" }, { b: { ...person, ...to("c") }, c: {} }],
  [/no tool 'pya'.*Did you mean 'pay'/, { tools: { forbid: ["pya"] } }],
  [/no skill 'biling'.*Did you mean 'billing'/, { skills: { allow: ["biling"] } }],
  [/no mount 'doc'/, { mounts: { allow: [{ mount: "doc" }] } }],
])("warns of %s", (expected, ...workflow) => {
  expect(found("error", ...workflow)).toEqual([]);
  expect(found("warning", ...workflow)).toEqual([expect.stringMatching(expected)]);
});

test.each<[string, object, object?, object?]>([
  [
    "an empty state, and an undescribed edge out of code",
    { ...script, transitions: [{ to: "b" }, { to: "c" }] },
    { b: script, c: null },
  ],
  [
    "the older format, and free metadata",
    { metadata: { any: 1 } },
    {},
    { runtime: { engine: "archmax-harness", version: 2 }, metadata: 1 },
  ],
  ["a guard on what the trigger requires", { ...guarded, triggers: { manual: { requires: ["order"] } } }],
  ["a guard on what an earlier state owns", { requires: ["order"], locks: ["order"], ...to("b") }, { b: guarded }],
  [
    "an on_error target that only handles errors",
    { ...to("b"), on_error: "oops" },
    { b: { ...script, ...to("c", "oops"), on_error: "oops" }, c: {}, oops: {} },
  ],
  ["a trigger with no message", { triggers: { manual: { message: false } } }],
  ["an on_error that skips no gate", { ...script, ...to("b") }, { b: { ...to("c"), on_error: "c" }, c: {} }],
])("has nothing to say about %s", (_, ...workflow) => {
  expect([...found("error", ...workflow), ...found("warning", ...workflow)]).toEqual([]);
});

describe("the file", () => {
  const placesIn = (text: string) =>
    validateWorkflow(text).diagnostics.map(({ line, column, field }) => `${line}:${column} ${field}`);

  test("has all its problems located in one pass, through aliases too", () => {
    const text = `instructions: Help.
states:
  a: &shared
    budget: { maxTurn: 1 }
  b:
    triggers: { manual: }
    transitions:
      - to: nowhere
    locks: 4
  c: *shared`;
    expect(placesIn(text).sort()).toEqual([
      "4:15 states.a.budget.maxTurn",
      "4:15 states.c.budget.maxTurn",
      "8:9 states.b.transitions.0.to",
      "9:5 states.b.locks",
    ]);
  });

  const doubling = Array.from({ length: 40 }, (_, n) => `  k${n + 1}: &k${n + 1} [*k${n}, *k${n}]`).join("\n");
  test.each([
    ["", "'states' is required"],
    ["- a", "must be a mapping"],
    ["states:\n\ta: {}", "Indent with spaces"],
    ["title: a: b", "in quotes"],
    ["states: {}\n---\nstates: {}", "'---'"],
    ["states:\n  a: {}\n  a: {}", "'a' is repeated"],
    ["states: *none", "has no anchor"],
    ["metadata: &loop [*loop]", "contains itself"],
    [`metadata:\n  k0: &k0 x\n${doubling}`, "may expand to"],
    [`metadata: ${"[".repeat(200)}${"]".repeat(200)}`, "nested deeper"],
    [`metadata: ${"[".repeat(50_000)}${"]".repeat(50_000)}`, "nested deeper"],
  ])("is refused with its cause (%#)", (text, cause) => {
    const { valid, diagnostics } = validateWorkflow(text);
    expect([valid, diagnostics[0]?.message]).toEqual([false, expect.stringContaining(cause)]);
  });

  test("is judged without throwing, whatever is put where", () => {
    const keys = [
      "type",
      "triggers",
      "transitions",
      "to",
      "tools",
      "allow",
      "before",
      "requires",
      "manual",
      "__proto__",
      "constructor",
    ];
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 5 },
        fc.constantFrom(null, 1, "a", "human", "constructor"),
        fc.array(tie("value"), { maxLength: 2 }),
        fc.dictionary(fc.constantFrom(...keys), tie("value"), { maxKeys: 3 }),
      ),
    }));
    fc.assert(
      fc.property(value, value, (state, guarantees) => {
        const { valid, diagnostics, machine } = validateWorkflow(
          JSON.stringify({ guarantees, states: { constructor: state } }),
        );
        expect(valid).toBe(machine !== undefined);
        expect(diagnostics.filter(({ message, line }) => /undefined|\[object/.test(message) || line < 1)).toEqual([]);
      }),
      { seed: 3, numRuns: 500 },
    );
  });
});
