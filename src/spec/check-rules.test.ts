import { expect, test } from "vitest";
import { describeRule } from "./describe-rule.js";
import { validateWorkflow } from "./validate-workflow.js";

const types = { order: ["string"], amount: ["number", "null"], note: undefined };
const facts = {
  tools: new Set(["refund", "credit", "ping"]),
  workflows: ["payout"],
  argumentsOf: (tool: string) => ({ refund: Object.keys(types), credit: ["amount"] })[tool],
  typesOf: (_: string, argument: string) => types[argument],
};

function read(rule: object, allow: unknown[] = ["refund"]) {
  const states = { a: { triggers: { manual: { requires: ["cap"] } }, tools: { allow } } };
  const text = JSON.stringify({ instructions: "Help.", rules: [{ tool: "refund", ...rule }], states });
  const { diagnostics, machine } = validateWorkflow(text, facts);
  return { machine, found: diagnostics.map(({ severity, field, message }) => `${severity} ${field}: ${message}`) };
}
const asked = { confirm: "user" };

test.each<[RegExp, object]>([
  [/^error rules.0: This rule does nothing/, {}],
  [/^error rules.0.tool: .*Did you mean 'refund'/, { ...asked, tool: ["credit", "refnud"] }],
  [/^error rules.0.tool: .*Did you mean 'archmax_workflow_payout'/, { ...asked, tool: "archmax_workflow_payot" }],
  [/^error rules.0.tool: '\*' is legal only/, { ...asked, tool: "*" }],
  [/^error rules.0.tool: .*the control/, { ...asked, tool: "archmax_advance" }],
  [/^error rules.0.tool: This cannot be empty/, { ...asked, tool: [] }],
  [/^error rules.0.chek: .*Did you mean 'check'/, { ...asked, chek: "checks/a.js" }],
  [/^error rules.0.check: .*inside checks/, { check: "scripts/a.js" }],
  [/^error rules.0.args.ordr: .*Did you mean 'order'/, { ...asked, args: { ordr: "A" } }],
  [/^error rules.0.args.amont: .*Did you mean 'amount'/, { ...asked, args: { amont: { minimum: 1 } } }],
  [/^error rules.0.args.order: .*type 'string'/, { ...asked, args: { order: { minimum: 1 } } }],
  [
    /^error rules.0.args.amount.minimun: .*Did you mean 'minimum'/,
    { ...asked, args: { amount: { minimun: 1, maximum: 2 } } },
  ],
  [/^error rules.0.args.amount: Give this/, { ...asked, args: { amount: {} } }],
  [/^error rules.0.args.amount: The bound '100'/, { ...asked, args: { amount: { minimum: "100" } } }],
  [/^error rules.0.args.amount: No number/, { ...asked, args: { amount: { minimum: 2, maximum: 1 } } }],
  [/^warning rules.0: Nothing guarantees that 'most'/, { ...asked, args: { amount: { minimum: "${{most}}" } } }],
  [/^error rules.0.limit: This limit counts nothing/, { limit: { per: ["order"], sum: {} } }],
  [/^error rules.0.limit.calls: This must be at least 1/, { limit: { calls: 0 } }],
  [
    /^error rules.0.limit.per.0: 'credit' has no argument 'order'/,
    { tool: ["refund", "credit"], limit: { calls: 1, per: ["order"] } },
  ],
  [/^error rules.0.limit.sum.order: .*type 'string'/, { limit: { sum: { order: 5 } } }],
  [/^error rules.0.limit.sum.amount: This must be more than 0/, { limit: { sum: { amount: -5 } } }],
  [/^error rules.0.limit.across: .*Did you mean 'sessions'/, { limit: { calls: 1, across: "sesions" } }],
  [/^error rules.0.limit.within: 'a day' is not a duration/, { limit: { calls: 1, within: "a day" } }],
  [/^error rules.0.limit.within: '0h' is not a duration/, { limit: { calls: 1, within: "0h" } }],
  [/^error rules.0.confirm: This must be "user" or a mapping/, { confirm: "staff" }],
  [/^error rules.0.confirm.by: This cannot be empty/, { confirm: { by: [] } }],
  [/^error rules.0.confirm.by: .*'confirm: user'/, { confirm: { by: ["$user"] } }],
  [/^error rules.0.confirm.timeout: /, { confirm: { by: ["ana"], timeout: "999999999w" } }],
])("%s", (expected, rule) => {
  expect(read(rule).found).toEqual([expect.stringMatching(expected)]);
});

test("a rule reads as a sentence, and the variables in its bounds are guarded", () => {
  const { found, machine } = read({
    tool: ["refund", "ping"],
    args: { amount: { minimum: "${{cap}}" }, order: "A*" },
    check: "checks/refund.js",
    limit: { calls: 2, sum: { amount: 500 }, per: ["order"], across: "sessions", within: "36h" },
    confirm: { by: ["finance", "ana"], approvals: 2, timeout: "2d" },
  });
  expect(found).toEqual([]);
  expect([...machine.guardedVariables]).toEqual(["cap"]);
  expect(machine.rules.map(describeRule)).toEqual([
    "'refund', 'ping' with order matching `A*` and amount at least ${{cap}} are checked by checks/refund.js; " +
      "limited to 2 calls and a total amount of 500 for each order across all sessions within 36h; " +
      "approved by 2 people of finance or ana within 2d",
  ]);
});

test("an entry with a list of tools is one for each, and later entries keep their own places", () => {
  const { found } = read(asked, [{ tool: ["refund", "credit"], args: { amount: { minimum: 2, maximum: 1 } } }, "pong"]);
  expect(found).toEqual([
    expect.stringMatching(/^error states.a.tools.allow.0.args.amount: No number/),
    expect.stringMatching(/^warning states.a.tools.allow.1: There is no tool 'pong'/),
  ]);
});
