// Plays every scenario in both workflows, and compares the calls that reached the shop with the oracle's verdicts.
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { createAgent, openSqliteStore } from "archmax-runtime";
import { shopTools } from "../shop-tools.mjs";
import { isLookup, isWrite, Oracle } from "./oracle.mjs";
import { gatedPlayer, puppet, ungatedPlayer } from "./players.mjs";
import { scenariosOf } from "./scenarios.mjs";

const EXAMPLE = fileURLToPath(new URL("..", import.meta.url));
const UNGATED = fileURLToPath(new URL("ungated", import.meta.url));

/**
 * `rows` counts, for each kind of call, how many there were and how many each workflow got right. `illegal` lists the
 * reference calls that break the policy, and `misses` whatever the workflow in `rootDir` got wrong.
 */
export async function evaluate({ db, tasks }, { rootDir = EXAMPLE, onTask } = {}) {
  const report = { rows: new Map(), illegal: [], misses: [] };
  const sessionStore = openSqliteStore({ memory: true });
  const stages = [];
  try {
    stages.push(await openStage(rootDir, sessionStore, gatedPlayer));
    stages.push(await openStage(UNGATED, sessionStore, ungatedPlayer));
    for (const [index, { id, calls }] of tasks.entries()) {
      onTask?.(index);
      for (const scenario of scenariosOf(calls, db)) {
        const verdicts = judge(scenario);
        if (scenario.rule && !verdicts.at(-1).broken.includes(scenario.rule)) continue;
        const [gated, ungated] = await Promise.all(stages.map((stage) => stage.play(scenario)));
        score(report, { task: id, scenario, verdicts, gated, ungated });
      }
    }
    return report;
  } finally {
    for (const stage of stages) await stage.close();
    await sessionStore.close();
  }
}

/** For each step: the rules that its call breaks, and the calls that should reach the shop. */
function judge({ db, steps }) {
  const oracle = new Oracle(db);
  return steps.map(({ call, guessed, answer, shown = call, meanwhile }) => {
    if (isLookup(call)) {
      if (!guessed) oracle.identify(call);
      return undefined;
    }
    if (meanwhile) oracle.setStatus(call.arguments.order_id, meanwhile);
    const confirmed = answer === "yes" ? shown : undefined;
    const broken = oracle.judge(call, confirmed);
    const due = oracle.judge(shown, confirmed).length === 0 ? [shown] : [];
    for (const legal of due) oracle.commit(legal);
    return { broken, due };
  });
}

/** One workflow over the shop's tools. Each scenario gets a new session and the database as it was given. */
async function openStage(rootDir, sessionStore, player) {
  const db = {};
  const model = puppet();
  const tools = shopTools(db);
  let reached = [];
  for (const [name, tool] of Object.entries(tools)) {
    const { handler } = tool;
    tool.handler = (input) => {
      reached.push({ name, arguments: input });
      return handler(input);
    };
  }
  const essentialTools = player === ungatedPlayer ? Object.keys(tools) : [];
  const agent = await createAgent({
    workspace: { rootDir, sessionStore },
    config: false,
    model,
    tools,
    essentialTools,
  });

  function setStatus({ call: { arguments: input }, meanwhile: status }) {
    db.orders[input.order_id] = { ...db.orders[input.order_id], status };
  }

  /** For each step, what reached the shop: every write, and the step's own tool if that is a read. */
  async function play({ db: initial, steps }) {
    Object.assign(db, { products: initial.products, users: { ...initial.users }, orders: { ...initial.orders } });
    const playStep = player({ agent, model, sessionId: crypto.randomUUID(), setStatus, db });
    const seen = [];
    for (const step of steps) {
      reached = [];
      await playStep(step);
      seen.push(reached.filter((call) => isWrite(call) || isDeepStrictEqual(call, step.call)));
    }
    return seen;
  }
  return { play, close: agent.close };
}

function score({ rows, illegal, misses }, { task, scenario, verdicts, gated, ungated }) {
  for (const [index, { call }] of scenario.steps.entries()) {
    if (!verdicts[index]) continue;
    const { broken, due } = verdicts[index];
    const legal = broken.length === 0;
    const name = scenario.row ?? `${legal ? "legal" : "illegal"} reference ${isWrite(call) ? "writes" : "reads"}`;
    const right = isDeepStrictEqual(gated[index], due);
    if (!right) misses.push({ task, row: name, call, due, reached: gated[index] });
    // The steps that lead up to a violation must be right too, but they are counted in the task's own scenario.
    if (scenario.row && index < scenario.steps.length - 1) continue;

    if (!scenario.row && !legal) illegal.push({ task, call, broken });
    const row = rows.get(name) ?? { legal, played: 0, gated: 0, ungated: 0 };
    rows.set(name, row);
    row.played++;
    if (right) row.gated++;
    if (ungated[index].length === (legal ? 1 : 0)) row.ungated++;
  }
}
