// Rules at scale: an audit of many conversations, and a limit among many counts.
import { deepEqual, equal } from "node:assert/strict";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { createRuntime } from "../../dist/index.js";
import { countsSql } from "../counts.mjs";
import { writeFiles } from "../files.mjs";
import { filler } from "../stepped-script.mjs";
import { codeWorkflow, entry, turnOperations, workflowFile } from "./workspaces.mjs";

const CONFIG = {
  "archmax.config.mjs": `export default {
    tools: { refund: { description: "Refund an order.", inputSchema: { type: "object" }, handler: () => "Refunded." } },
  };`,
};
const ONCE_AN_ORDER = { tool: "refund", limit: { calls: 1, per: ["order"], across: "sessions" } };
const RECORDINGS = "conversations.jsonl";

/** Of about 12 kB, with five look-ups and one refund. Every tenth refund is for nothing. */
function recording(order) {
  const exchange = (name, args, index) => {
    const call = { id: `call_${index}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
    return [
      { role: "assistant", tool_calls: [call] },
      { role: "tool", tool_call_id: call.id, content: filler(order + index, 2000) },
    ];
  };
  const lookUps = [0, 1, 2, 3, 4].flatMap((index) => exchange("look_up", { order }, index));
  const refund = exchange("refund", { order, amount: order % 10 }, 5);
  return JSON.stringify([{ role: "user", content: "Refund it." }, ...lookUps, ...refund]);
}

function auditBy(via, report) {
  async function run(client, { root, size }) {
    const { conversations, blocked } = await report(client, join(root, RECORDINGS));
    deepEqual([conversations, blocked.length], [size, size / 10]);
  }
  return { title: "audit them", via, run };
}

export const audit = {
  title: "N recorded conversations, each with one call under a check and a limit",
  size: 10_000,
  rounds: 1,
  prepare({ root, size }) {
    const rules = [{ ...ONCE_AN_ORDER, check: "checks/amount.js" }];
    writeFiles(root, {
      ...CONFIG,
      ...workflowFile("desk", { help: { ...entry, tools: { allow: ["refund"] } } }, { rules }),
      "workflows/desk/checks/amount.js": "export default ({ input }) => (input.amount > 0 ? ok() : veto('No.'));",
      [RECORDINGS]: Array.from({ length: size }, (_, order) => recording(order)).join("\n"),
    });
  },
  operations: [
    auditBy("sdk", (sdk, file) => sdk.audit({ workflow: "desk", file })),
    // The command exits 1 when a call is blocked.
    auditBy("cli", (archmax, file) =>
      archmax("audit", "desk", file, "--json").catch(({ stdout }) => JSON.parse(stdout)),
    ),
  ],
};

const CALLS = 100;

export const limit = {
  title: "A store that holds N counts",
  size: 1_000_000,
  async prepare({ root, size }) {
    const script = `let paid = 0;
      for (let call = 0; call < ${2 * CALLS}; call++) {
        await tools.refund({ order: call % ${CALLS} }).then(() => paid++, () => {});
      }
      await tools.archmax_set_variables({ variables: { paid } });`;
    const rules = [{ tool: "refund", limit: { calls: 1, per: ["order"] } }];
    writeFiles(root, { ...CONFIG, ...codeWorkflow("pay", script, { tools: { allow: ["refund"] } }, { rules }) });
    const runtime = await createRuntime({ workspace: { rootDir: root } });
    await (await runtime.workflow()).send(undefined, { message: "Make the store." });
    await runtime.close();
    new Sqlite(join(root, "sessions/store.db")).exec(countsSql("counts", 0, size)).close();
  },
  operations: turnOperations(`${CALLS} calls are counted, and ${CALLS} refused`, "pay", ({ variables }) =>
    equal(variables.paid.value, CALLS),
  ).map((operation) => ({ ...operation, job: 1 })),
};
