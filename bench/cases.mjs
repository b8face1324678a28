// Times `archmax test` on scripted cases, process start included: node bench/cases.mjs [cases] [runs]
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const [count = 200, runs = 5] = process.argv.slice(2).map(Number);
const cli = fileURLToPath(new URL("../dist/cli.js", import.meta.url));

const workflow = `instructions: Refund orders.
states:
  look-up:
    instructions: Find the order.
    triggers: { manual: }
    tools: { allow: [get_order] }
    transitions: [{ to: check, description: The order is found. }]
  check:
    type: code
    script: scripts/check.js
    tools: { allow: [get_order] }
    transitions: [{ to: review }]
  review:
    type: grader
    instructions: Approve a fair refund.
    transitions: [{ to: answer, description: It is fair. }]
  answer:
    instructions: Tell the customer.
`;

const script = `export default async ({ tools, variables }) => {
  const { total } = JSON.parse(await tools.get_order({ id: variables.order_id }));
  await tools.archmax_set_variables({ variables: { total } });
  await tools.archmax_advance({ to: "review", reason: "priced" });
};
`;

const testCase = (id, clock) => `title: Order ${id} is refunded
${clock ? `clock: ${new Date(id * 60_000).toISOString()}` : ""}
variables: { order_id: ${id} }
mocks:
  - { tool: get_order, whenInput: { id: ${id} }, result: { total: ${id * 3} } }
model:
  look-up:
    - call: [{ tool: get_order, input: { id: ${id} } }]
    - call: [{ tool: archmax_advance, input: { to: check, reason: found } }]
  review:
    - call: [{ tool: archmax_advance, input: { to: answer, reason: fair } }]
  answer:
    - say: Order ${id} is refunded.
steps:
  - send: Refund order ${id}.
  - succeeded: true
  - trail: { kind: grader, to: answer, count: 1 }
  - variables: { expect: { total: ${id * 3} } }
  - reply: { includes: /order ${id}\\b/i }
`;

function measure(clock) {
  const root = mkdtempSync(join(tmpdir(), "archmax-bench-"));
  const write = (path, text) => {
    const file = join(root, "workflows/refund", path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  };
  try {
    write("workflow.yaml", workflow);
    write("scripts/check.js", script);
    for (let id = 1; id <= count; id++) write(`tests/order-${id}.test.yaml`, testCase(id, clock));
    const seconds = Array.from({ length: runs }, () => timeRun(root)).sort((left, right) => left - right);
    const [fastest, median, slowest] = [0, runs >> 1, runs - 1].map((index) => seconds[index].toFixed(2));
    console.log(
      `${count} cases${clock ? ", each with its own clock" : ""}: median ${median} s (${fastest} to ${slowest})`,
    );
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

function timeRun(root) {
  const started = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, [cli, "test", "--root", root], { encoding: "utf8" });
  if (!stdout.includes(`${count} passed, 0 failed`)) throw new Error(`The cases did not pass:\n${stdout}${stderr}`);
  return (performance.now() - started) / 1000;
}

console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}, ${runs} runs`);
measure(false);
measure(true);
