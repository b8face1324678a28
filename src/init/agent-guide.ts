// A guide to the format for the coding agents that edit a workspace, as an Agent Skill (https://agentskills.io).

const NAME = "archmax-workflows";
const FENCE = "```";

const GUIDE = `---
name: ${NAME}
description: How to write and test archmax workflows. Use when you create or edit a workflow.yaml, a check, script or hook, a *.test.yaml case, or the tools in archmax.config.
---

# Writing archmax workflows

A workflow puts an LLM agent in charge of a process, and the runtime enforces it on every tool call. Instructions only ask
the model to behave. Whatever must hold belongs in a guard, a rule or a guarantee.

After each edit, run \`npx archmax validate\` and \`npx archmax test\`, and fix the warnings too. Neither needs a model.
\`npx archmax explain <workflow> <state>\` shows a state's tools and prompt. An unknown key is an error, and
\`.vscode/workflow.schema.json\` and \`.vscode/case.schema.json\` list every key. Never edit \`sessions/\`.
The manual is in \`node_modules/archmax-runtime/docs/\`; start with \`choosing.md\`.

## Tools

Tools are in \`archmax.config.mjs\`, as \`tools: { name: { description, inputSchema, handler } }\`. Add \`readOnly: true\` only
to one that changes nothing. Workflow and state names are lower-case words joined by hyphens, and variables are snake_case.

## Start with one state and rules

\`workflows/returns/workflow.yaml\`:

${FENCE}yaml
instructions: Handle one customer's refund request.
tools: { allow_always: [] } # without this, every state has the built-in file and script tools
rules: # every rule that matches a call applies, in every state; a rule grants nothing
  - tool: issue_refund
    check: checks/refund.js
    limit: { calls: 1, per: [order_id], across: sessions } # or sum: { amount: 500 }, within: 24h
    confirm: user # the runtime asks, so do not tell the model to
  - tool: issue_refund
    args: { amount: { minimum: 100 } }
    confirm: { by: [finance], timeout: 2d }
states:
  help:
    triggers:
      manual: { requires: [order_id] } # supplied by the caller, and locked
    instructions: Look the order up, and refund what is owed.
    tools:
      allow: # args is a guard: each argument must match one of its globs
        - { tool: [get_order, issue_refund], args: { order_id: ["\${{order_id}}"] } }
${FENCE}

\`workflows/returns/checks/refund.js\`:

${FENCE}js
export default async ({ input, tools }) => {
  const order = JSON.parse(await tools.get_order({ order_id: input.order_id }));
  if (input.amount > order.total) return veto("That is more than the order's total.");
  return ok(\`Refund $\${input.amount} for order \${input.order_id}?\`); // what a person is asked to confirm
};
${FENCE}

Scripts are plain JavaScript in a sandbox, with no packages, \`fetch\`, \`process\`, timers or \`Intl\`. A tool's result is
text, and a failed call throws. A check has only the \`readOnly\` tools. \`\${{name}}\` is not filled in in instructions.

## Add states for stages, and a guarantee for their order

A state's \`type\` is \`agent\` (the default), \`human\`, \`code\` or \`grader\`. One without \`transitions\` is terminal.
\`on_error\` names the state that a failure leads to.

\`workflows/claims/workflow.yaml\`:

${FENCE}yaml
instructions: Handle a claim for a damaged order.
guarantees:
  - { tool: issue_refund, after: review } # proved at load; one approval admits one payment
states:
  collect:
    triggers:
      manual: { requires: [order_id] }
    instructions: Find out what is owed, set \`amount\`, and advance.
    requires: [amount] # must be set before the agent can advance
    transitions: [{ to: review, description: The amount is known. }]
  review:
    type: human
    instructions: Is this claim fair?
    approvers: [finance]
    transitions:
      - { to: pay, type: approve, description: Pay it. } # an edge into a code or grader state needs a description
      - { to: declined, type: reject }
  pay:
    type: code
    script: scripts/pay.js
    tools: { allow: [issue_refund] }
    transitions: [{ to: paid }]
  paid: { instructions: Say that the claim is paid. }
  declined: { instructions: Say that the claim was declined. }
${FENCE}

\`workflows/claims/scripts/pay.js\`:

${FENCE}js
export default async ({ variables, tools }) => {
  const receipt = await tools.issue_refund({ order_id: variables.order_id, amount: variables.amount });
  await tools.archmax_advance({ to: "paid", reason: receipt }); // a code state must advance or raise, unless terminal
};
${FENCE}

## Test each rule with a model that breaks it

\`model\` lists the model's answers by state, and all must be used. Mock every tool that is not \`readOnly\`.

\`workflows/returns/tests/too-much.test.yaml\`:

${FENCE}yaml
variables: { order_id: A-7 }
mocks:
  - { tool: get_order, result: { total: 42 } }
  - { tool: issue_refund, result: { receipt: R-1 } }
model:
  help:
    - call: [{ tool: issue_refund, input: { order_id: A-7, amount: 90 } }]
    - call: [{ tool: issue_refund, input: { order_id: A-7, amount: 42 } }]
    - say: It is refunded.
steps:
  - send: I want 90 dollars back.
  - blockedTool: { name: issue_refund, input: { amount: 90 } }
  - parked: decision
  - send: "yes"
  - ranTool: { name: issue_refund, input: { amount: 42 }, count: 1 }
${FENCE}

\`workflows/claims/tests/approved.test.yaml\`:

${FENCE}yaml
variables: { order_id: A-7 }
mocks:
  - { tool: issue_refund, result: { receipt: R-1 } }
model:
  collect:
    - call:
        - { tool: archmax_set_variables, input: { variables: { amount: 20 } } }
        - { tool: archmax_advance, input: { to: review, reason: A dent., message: A colleague will look at it. } }
  paid:
    - say: Your claim is paid.
steps:
  - send: The kettle is dented.
  - notRanTool: { name: issue_refund }
  - decide: { to: pay }
  - ranTool: { name: issue_refund, input: { amount: 20 }, count: 1 }
${FENCE}
`;

/** Claude Code looks in the first folder, and other coding agents in the second. `skills/` is for the workflows' own agent. */
export const AGENT_GUIDES: Readonly<Record<string, string>> = {
  [`.claude/skills/${NAME}/SKILL.md`]: GUIDE,
  [`.agents/skills/${NAME}/SKILL.md`]: GUIDE,
};
