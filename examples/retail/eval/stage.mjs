// Where one scenario is played: a workflow, a scripted model, and a shop and a store that nothing else has touched.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createAgent, openSqliteStore } from "archmax-runtime";
import { shopTools } from "../shop-tools.mjs";
import { isWrite } from "./oracle.mjs";

const DOOMED_HOST = fileURLToPath(new URL("doomed-host.mjs", import.meta.url));
const BLOCKED = "[workflow] BLOCKED:";

/** A model that makes the calls it is handed, one list for each answer, and then ends its turn. */
function puppet(onAnswered) {
  let queue = [];
  let last;
  return {
    id: "scripted",
    willCall(answers) {
      queue = [...answers];
    },
    async answer({ asker, messages }) {
      const heard = messages.at(-1);
      if (last && heard.role === "tool" && !heard.text.startsWith(BLOCKED)) onAnswered?.(last);
      last = queue[0]?.at(-1);
      const calls = (queue.shift() ?? []).map(({ name, arguments: args }) => ({ name, args: structuredClone(args) }));
      return { text: calls.length === 0 || asker.purpose === "reply" ? "Is there anything else?" : "", calls };
    },
  };
}

/** An agent over the shop in `db`. `onCall` hears of each call as it reaches a tool, a check's reads included. */
export async function openShop({ rootDir, sessionStore, db, onCall, onAnswered, grantsAll }) {
  const model = puppet(onAnswered);
  const tools = shopTools(db);
  for (const [name, tool] of Object.entries(tools)) {
    const { handler } = tool;
    tool.handler = (input) => {
      onCall({ name, arguments: input });
      return handler(input);
    };
  }
  const essentialTools = grantsAll ? Object.keys(tools) : [];
  const agent = await createAgent({
    workspace: { rootDir, sessionStore },
    config: false,
    model,
    tools,
    essentialTools,
  });
  return { agent, model };
}

export async function openStage(rootDir, { db: initial, steps }, { grantsAll } = {}) {
  const db = { products: initial.products, users: { ...initial.users }, orders: { ...initial.orders } };
  // A second process needs the store on disk.
  const directory = steps.some(({ mishap }) => mishap?.startsWith("kill")) && mkdtempSync(join(tmpdir(), "retail-"));
  const sessionStore = openSqliteStore(directory ? { directory } : { memory: true });
  function onCall(call) {
    if (!isWrite(call)) return;
    stage.reached.push(call);
    stage.onWrite?.();
  }
  // Checks read the shop too, so a read counts only where the model has been given its answer.
  function onRead(call) {
    if (!isWrite(call)) stage.reached.push(call);
  }

  const stage = {
    ...(await openShop({ rootDir, sessionStore, db, onCall, onAnswered: onRead, grantsAll })),
    sessionId: "customer",
    /** The calls that have reached the shop. */
    reached: [],

    setStatus({ call: { arguments: input }, meanwhile: status }) {
      db.orders[input.order_id] = { ...db.orders[input.order_id], status };
    },

    /** Another process takes the yes, and is killed at its first `read` or `write`. This one then carries on. */
    async sayYesAndDie(at) {
      const input = JSON.stringify({ rootDir, directory, sessionId: stage.sessionId, db, at });
      const { signal, stdout, stderr } = spawnSync(process.execPath, [DOOMED_HOST], { input, encoding: "utf8" });
      if (signal !== "SIGKILL") throw new Error(`The host that should be killed at a ${at} ended by itself. ${stderr}`);
      const call = JSON.parse(stdout);
      // The shop had the call, and carries it out with nobody left to hear the answer.
      if (isWrite(call)) {
        stage.reached.push(call);
        shopTools(db)[call.name].handler(call.arguments);
      }
      stage.model.willCall([]);
      await stage.agent.workflow.resume(stage.sessionId);
    },

    async close() {
      await stage.agent.close();
      await sessionStore.close();
      if (directory) rmSync(directory, { recursive: true });
    },
  };
  return stage;
}
