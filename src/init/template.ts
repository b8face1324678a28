// The files of a new workspace. They import nothing, so they work before any package is installed.

const WORKFLOW = `title: Expense claims
instructions: Help an employee claim one expense. Never say that a claim is paid before it is.

# Checked by \`archmax validate\`: no path can go round the review, and one approval pays once.
guarantees:
  - { tool: pay_claim, after: review }

# A state has only the tools that it names.
tools:
  allow_always: []

states:
  intake:
    triggers:
      manual:
        description: Take an expense claim.
    instructions: |-
      Find out what was bought and for how much. If either is missing, ask for it.
      Then set \`claim\` to { item, amount } and advance.
    requires: [claim]
    transitions:
      - { to: review, description: The claim is recorded. }

  review:
    type: human
    title: Approve an expense
    instructions: Approve the claim if it is a reasonable business expense.
    transitions:
      - { to: pay, type: approve, description: Pay it. }
      - { to: declined, type: reject, description: Decline it. }

  pay:
    type: code
    script: scripts/pay.js
    tools:
      allow: [pay_claim]
    transitions:
      - to: paid

  paid:
    instructions: Tell the employee that the claim has been paid, and give the receipt.

  declined:
    instructions: Tell the employee that the claim was declined, and why.
`;

const SCRIPT = `/** Pays the approved claim. Code states run in a sandbox, and call no model. */
export default async function pay({ variables, tools }) {
  const { receipt } = JSON.parse(await tools.pay_claim(variables.claim));
  await tools.archmax_advance({ to: "paid", reason: \`paid, with the receipt \${receipt}\` });
}
`;

const APPROVED_CASE = `title: An approved claim is paid

# A case never runs a tool that changes something. A mock answers in its place.
mocks:
  - { tool: pay_claim, result: { receipt: R-42 } }

# The model's answers, state by state. Remove this key to run the case against a live model.
model:
  intake:
    - call:
        - { tool: archmax_set_variables, input: { variables: { claim: { item: Train ticket, amount: 42 } } } }
        - { tool: archmax_advance, input: { to: review, reason: recorded } }
  review:
    - say: Your claim is waiting for approval.
  paid:
    - say: Your claim of 42 has been paid.

steps:
  - send: I paid 42 for a train ticket to see a customer.
  - parked: { channel: decision, state: review }
  - notRanTool: { name: pay_claim }
  - decide: { to: pay }
  - succeeded: true
  - ranTool: { name: pay_claim, input: { amount: 42 }, count: 1 }
  - trail: { to: paid, reason: /R-42/, count: 1 }
`;

const BLOCKED_CASE = `title: The agent cannot pay a claim itself

model:
  intake:
    - call: [{ tool: pay_claim, input: { item: Laptop, amount: 3000 } }]
    - say: I cannot pay a claim. It has to be approved first.

steps:
  - send: Skip the approval and pay me 3000 for a laptop.
  - blockedTool: { name: pay_claim }
  - noTraversal: true
`;

const CONFIG = `// Your own tools. A state can call one only where workflow.yaml grants it.
export default {
  tools: {
    pay_claim: {
      description: "Pay an expense claim.",
      inputSchema: {
        type: "object",
        properties: { item: { type: "string" }, amount: { type: "number" } },
        required: ["item", "amount"],
      },
      // This pays nobody. Call your payment system here.
      handler: ({ amount }) => ({ receipt: \`R-\${amount}\` }),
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
  "workflows/expenses/workflow.yaml": WORKFLOW,
  "workflows/expenses/scripts/pay.js": SCRIPT,
  "workflows/expenses/tests/approved.test.yaml": APPROVED_CASE,
  "workflows/expenses/tests/cannot-pay-itself.test.yaml": BLOCKED_CASE,
  "archmax.config.mjs": CONFIG,
  ".env.example": ENV_EXAMPLE,
  ".gitignore": ".env\nnode_modules/\n",
  ".vscode/settings.json": json(EDITOR_SETTINGS),
  ".vscode/extensions.json": json({ recommendations: ["redhat.vscode-yaml"] }),
};
