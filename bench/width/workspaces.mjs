// The parts from which the items build their workspaces.
import { equal } from "node:assert/strict";
import { stringify } from "yaml";

export const entry = { triggers: { manual: null } };

export function workflowFile(slug, states, rest = {}) {
  const workflow = { instructions: "Do the work.", ...rest, states };
  return { [`workflows/${slug}/workflow.yaml`]: stringify(workflow, { aliasDuplicateObjects: false }) };
}

/** A workflow that is one code state, whose script has `tools` and `variables` in scope. */
export function codeWorkflow(slug, body, state = {}, rest = {}) {
  return {
    ...workflowFile(slug, { work: { type: "code", script: "scripts/work.js", ...entry, ...state } }, rest),
    [`workflows/${slug}/scripts/work.js`]: `export default async ({ tools, variables }) => {\n${body}\n};\n`,
  };
}

/** A config whose model answers in the process itself, with the value of the expression `answer`. */
export const instantModel = (answer, config = {}) => ({
  "archmax.config.mjs": `export default { ...${JSON.stringify(config)}, model: { id: "instant", answer: async ({ messages }) => (${answer}) } };\n`,
});

export function assertCompleted(outcome) {
  equal(outcome.kind, "completed", outcome.rejected ?? outcome.exit?.reason);
  return outcome;
}

/** One turn of a workflow through each interface. `check` is given the outcome and the size. */
export function turnOperations(title, slug, check) {
  const message = "Go.";
  const checked = (send) => async (client, workspace) => check(assertCompleted(await send(client)), workspace.size);
  return [
    { title, via: "sdk", run: checked(async (sdk) => (await sdk.workflow(slug)).send(undefined, { message })) },
    { title, via: "cli", run: checked(async (archmax) => JSON.parse(await archmax("run", slug, message, "--json"))) },
    { title, via: "http", run: checked((http) => http.post(`/v1/workflows/${slug}/triggers/manual`, { message })) },
  ];
}
