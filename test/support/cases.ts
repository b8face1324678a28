import { stringify } from "yaml";
import { runTests } from "../../src/cases/index.js";
import { workspace } from "./workspace.js";

export const call = (tool: string, input = {}) => ({ call: [{ tool, input }] });
export const advance = (to: string, reason = "ready") => call("archmax_advance", { to, reason });

/** An agent takes an order, a script prices it, and a person approves one above 100. */
export const shop = {
  "workflows/shop/workflow.yaml": `instructions: Sell things.
states:
  intake:
    instructions: Take the order.
    triggers: { manual:, restock: }
    tools:
      allow:
        - { tool: get_order, args: { id: ["ORD-*"] } }
        - archmax_workflow_stock
    transitions: [{ to: price, description: The order is known. }]
  price:
    type: code
    script: scripts/price.js
    on_error: sorry
    tools: { allow: [get_order] }
    transitions: [{ to: approval }, { to: done }]
  approval:
    type: human
    instructions: Approve it.
    approvers: [ann, bo]
    transitions: [{ to: done, description: Approve. }, { to: sorry, description: Decline. }]
  done: { instructions: Confirm it. }
  sorry: { instructions: Apologise. }
`,
  "workflows/shop/scripts/price.js": `export default async ({ tools }) => {
  const order = JSON.parse(await tools.get_order({ id: "ORD-1" }));
  await tools.archmax_set_variables({ variables: { order } });
  await tools.archmax_advance({ to: order.total > 100 ? "approval" : "done", reason: "costs " + order.total });
};
`,
  "workflows/stock/workflow.yaml": `instructions: Count stock.
states:
  count:
    instructions: Count it.
    triggers: { manual: { description: Count an item., requires: [item] } }
    tools: { allow: [get_order] }
`,
};

export const orderOf = (total: number) => [{ tool: "get_order", result: { total, items: [{ sku: "pen" }] } }];

export const sale = {
  mocks: orderOf(20),
  model: { intake: [advance("price")], done: [{ say: "Sold." }] },
  steps: [{ send: "One pen." }, { succeeded: true }],
};

/** The shop with these cases, each a document or its text, by name. */
export function shopWith(cases: Record<string, object | string>, files = {}) {
  const written = Object.entries(cases).map(([name, body]) => [
    `workflows/shop/tests/${name}.test.yaml`,
    typeof body === "string" ? body : stringify(body),
  ]);
  return workspace({ ...shop, ...Object.fromEntries(written), ...files });
}

export function runShop(root: string, options = {}) {
  return runTests({ workflow: "shop", workspace: { rootDir: root }, env: {}, ...options });
}

export async function runOne(body: object | string, options = {}, files = {}) {
  return (await runShop(shopWith({ one: body }, files), options)).cases[0];
}
