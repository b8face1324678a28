// A workflow of many states of every type, with edges onward, back and far ahead, error routes and a guarantee.
import { deepEqual, equal, ok } from "node:assert/strict";
import { writeFiles } from "../files.mjs";
import { entry, workflowFile } from "./workspaces.mjs";

const TYPES = ["agent", "agent", "code", "agent", "grader", "agent", "human"];

function stateAt(index, size) {
  if (index === size - 1) return { instructions: "Say that it is done." };
  const type = TYPES[index % TYPES.length];
  const ahead = index > 0 && index % 5 === 0 ? [index + 2 + ((index * 7) % 40)] : [];
  const back = type === "grader" || type === "human" ? [index - 1 - (index % 3)] : [];
  const targets = [index + 1, ...ahead, ...back].filter((target) => target < size);
  return {
    type,
    ...(type === "code" ? { script: `scripts/step-${index}.js` } : { instructions: `Do part ${index} of the work.` }),
    ...(index === 0 && entry),
    ...(index % 21 === 2 && { on_error: "step-1" }),
    transitions: targets.map((target) => ({ to: `step-${target}`, description: `Part ${target} is next.` })),
  };
}

function prepare({ root, size }) {
  const states = Array.from({ length: size }, (_, index) => [`step-${index}`, stateAt(index, size)]);
  const guarantees = [{ state: `step-${size - 1}`, after: "step-1" }];
  writeFiles(root, workflowFile("large", Object.fromEntries(states), { guarantees }));
  for (const [, { script, transitions }] of states.filter(([, { type }]) => type === "code")) {
    const source = `export default ({ tools }) => tools.archmax_advance({ to: "${transitions[0].to}", reason: "ok" });`;
    writeFiles(root, { [`workflows/large/${script}`]: source });
  }
}

const drawing = (title, ...options) => ({
  title,
  via: "cli",
  run: async (archmax, { size }) => ok((await archmax("graph", "large", ...options)).includes(`step-${size - 1}`)),
});

export const states = {
  title: "A workflow of N states",
  size: 1000,
  prepare,
  operations: [
    { title: "validate", via: "sdk", run: async (sdk) => deepEqual(await sdk.validate("large"), []) },
    {
      title: "validate",
      via: "cli",
      run: async (archmax) => ok(JSON.parse(await archmax("validate", "--json")).valid),
    },
    drawing("graph, as Mermaid"),
    drawing("graph, as SVG", "--format", "svg"),
    {
      title: "read its states",
      via: "http",
      run: async (http, { size }) => equal((await http.get("/v1/workflows/large")).states.length, size),
    },
  ],
};
