import { expect, it } from "vitest";
import { archmax, workspace } from "../support/workspace.js";

const CONFIG = `export default { tools: { pay: { description: "Pays.", inputSchema: { type: "object" }, handler() {
  if (process.env.BANK_IS_DOWN) throw new Error("The bank is down.");
} } } };`;

it("shows a decider the facts, and an operator how to settle a payment that failed", async () => {
  const root = workspace({
    "archmax.config.mjs": CONFIG,
    "workflows/claim/workflow.yaml": {
      instructions: "Pay a claim.",
      guarantees: [{ tool: "pay", after: "review" }],
      states: {
        review: {
          type: "human",
          instructions: "Pay it?",
          triggers: { manual: null },
          transitions: [{ to: "pay", description: "Yes." }],
        },
        pay: { type: "code", script: "scripts/pay.js", tools: { allow: ["pay"] } },
      },
    },
    "workflows/claim/scripts/pay.js": "await tools.pay({ amount: args.variables.claim.amount });",
  });
  const variables = JSON.stringify({ claim: { amount: 4200 }, essay: "x".repeat(5000), title: "Lunch" });
  const parked = await archmax(root, ["run", "--session", "s", "--variables", variables]);
  expect(parked.stderr).toMatch(
    /Pay it\?\n {2}claim = \{"amount":4200\}\n {2}essay = 5,002 characters[^\n]*\n(?! {2}title)/,
  );

  const failed = await archmax(root, ["decide", "s", "--to", "pay"], { BANK_IS_DOWN: "1" });
  expect(failed.stderr).toContain('outcome unknown: pay {"amount":4200}');
  const [, call] = /archmax settle s (\S+) --not-done/.exec(failed.stderr);
  expect((await archmax(root, ["settle", "s", call])).code).toBe(2);
  expect((await archmax(root, ["settle", "s", call, "--not-done", "--by", "olga"])).code).toBe(0);
  expect((await archmax(root, ["run", "Well?", "--session", "s", "--json"])).json().kind).toBe("completed");
  expect((await archmax(root, ["sessions", "s"])).stdout).toContain(`pay (${call}) was not done, says olga`);
});
