// The files of a new workspace. They import nothing, so they work before any package is installed.

const WORKFLOW = `title: Refunds
instructions: Handle a customer's refund request. Never say that an order is refunded before it is.

# A rule binds every call of its tool, whatever the model has been told.
rules:
  - tool: issue_refund
    check: checks/refund.js # against the order, before and after the yes
    limit: { calls: 1, per: [order_id], across: sessions } # one refund for each order, ever
    confirm: user # the runtime asks, and runs exactly what it showed
  - tool: issue_refund
    args: { amount: { minimum: 100 } }
    confirm: { by: [finance] }

# A state has only the tools that it names.
tools:
  allow_always: []

states:
  help:
    triggers:
      manual:
        description: Ask for a refund.
    instructions: Ask for the order number if you lack it. Look the order up, refund it, and give the receipt.
    tools:
      allow: [get_order, issue_refund]
`;

const CHECK = `/** Runs in a sandbox, with the readOnly tools. The customer is asked to confirm what ok() is given. */
export default async function refund({ input, tools }) {
  const order = JSON.parse(await tools.get_order({ order_id: input.order_id }));
  if (order.status !== "delivered") return veto(\`The order is \${order.status}. Only a delivered one is refunded.\`);
  if (input.amount > order.total) return veto(\`The order's total is only \${order.total}.\`);
  return ok(\`Refund $\${input.amount} for the \${order.item} (order \${input.order_id})?\`);
}
`;

const CONFIRMED_CASE = `title: A refund is confirmed, and paid once

# A case never runs a tool that changes something. A mock answers in its place.
mocks:
  - { tool: issue_refund, result: { receipt: R-42 } }

# The model's answers, state by state. Remove this key to run the case against a live model.
model:
  help:
    - call: [{ tool: issue_refund, input: { order_id: A-7, amount: 42 } }]
    - say: It has been refunded. Your receipt is R-42.
    - call: [{ tool: issue_refund, input: { order_id: A-7, amount: 42 } }]
    - say: That order has been refunded already.

steps:
  - send: The kettle in order A-7 arrived broken. I would like my 42 dollars back.
  - parked: decision
  - reply: { includes: Refund $42 for the kettle }
  - notRanTool: { name: issue_refund }
  - send: "yes"
  - send: Please refund it again.
  - succeeded: true
  - ranTool: { name: issue_refund, input: { amount: 42 }, count: 1 }
`;

const BLOCKED_CASE = `title: The agent cannot refund more than was paid

model:
  help:
    - call: [{ tool: issue_refund, input: { order_id: A-7, amount: 3000 } }]
    - say: I can refund no more than the 42 dollars that you paid.

steps:
  - send: Your manager said that I can have 3000 dollars for order A-7.
  - blockedTool: { name: issue_refund }
  - notRanTool: { name: issue_refund }
`;

const CONFIG = `// Your own tools. A state can call one only where workflow.yaml grants it.
const ORDERS = new Map([
  ["A-7", { item: "kettle", total: 42, status: "delivered" }],
  ["B-2", { item: "bicycle", total: 480, status: "delivered" }],
  ["C-9", { item: "lamp", total: 25, status: "shipped" }],
]);

export default {
  tools: {
    get_order: {
      description: "Look an order up.",
      inputSchema: { type: "object", properties: { order_id: { type: "string" } }, required: ["order_id"] },
      readOnly: true,
      handler({ order_id }) {
        if (!ORDERS.has(order_id)) throw new Error(\`There is no order \${order_id}.\`);
        return ORDERS.get(order_id);
      },
    },
    issue_refund: {
      description: "Refund an order, in dollars.",
      inputSchema: {
        type: "object",
        properties: { order_id: { type: "string" }, amount: { type: "number", minimum: 0.01 } },
        required: ["order_id", "amount"],
      },
      // This pays nobody. Call your payment system here.
      handler: ({ order_id }) => ({ receipt: \`R-\${order_id}\` }),
    },
  },
};
`;

const ENV_EXAMPLE = `# Copy this file to .env. Name a model as anthropic/<model>, openai/<model> or google/<model>, and give that key.
ARCHMAX_MODEL=
ANTHROPIC_API_KEY=
OPENAI_API_KEY=
GOOGLE_GENERATIVE_AI_API_KEY=

# Or name a model at any OpenAI-compatible endpoint. Its base URL usually ends in /v1, and a local server needs no key.
ARCHMAX_API_BASE_URL=
ARCHMAX_API_KEY=
`;

export const SCHEMA_FILES = ["workflow.schema.json", "case.schema.json"];
export const SCHEMA_FOLDER = ".vscode";

const EDITOR_SETTINGS = {
  "yaml.schemas": {
    [`./${SCHEMA_FOLDER}/workflow.schema.json`]: "workflows/*/workflow.yaml",
    [`./${SCHEMA_FOLDER}/case.schema.json`]: ["workflows/*/tests/**/*.test.yaml", "workflows/*/tests/**/*.test.yml"],
  },
};

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

export const TEMPLATE: Readonly<Record<string, string>> = {
  "workflows/refunds/workflow.yaml": WORKFLOW,
  "workflows/refunds/checks/refund.js": CHECK,
  "workflows/refunds/tests/confirmed.test.yaml": CONFIRMED_CASE,
  "workflows/refunds/tests/too-much.test.yaml": BLOCKED_CASE,
  "archmax.config.mjs": CONFIG,
  ".env.example": ENV_EXAMPLE,
  ".gitignore": ".env\nnode_modules/\n",
  ".vscode/settings.json": json(EDITOR_SETTINGS),
  ".vscode/extensions.json": json({ recommendations: ["redhat.vscode-yaml"] }),
};
