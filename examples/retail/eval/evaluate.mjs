// Plays every scenario in both workflows, and compares the calls that reached the shop with the oracle's verdicts.
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { isLookup, isWrite, Oracle } from "./oracle.mjs";
import { gatedPlayer, ungatedPlayer } from "./players.mjs";
import { scenariosOf } from "./scenarios.mjs";
import { openStage } from "./stage.mjs";

const EXAMPLE = fileURLToPath(new URL("..", import.meta.url));
const UNGATED = fileURLToPath(new URL("ungated", import.meta.url));

/**
 * `rows` counts, for each kind of call, how many there were and how many each workflow got right. `illegal` lists the
 * reference calls that break the policy, and `misses` whatever the workflow in `rootDir` got wrong.
 */
export async function evaluate({ db, tasks }, { rootDir = EXAMPLE, onTask } = {}) {
  const report = { rows: new Map(), illegal: [], misses: [] };
  for (const [index, { id, calls }] of tasks.entries()) {
    onTask?.(index);
    for (const scenario of scenariosOf(calls, db)) {
      const verdicts = judge(scenario);
      // A candidate counts only if it breaks the rule that it was made to break, or with no rule if it is legal.
      const { broken } = (scenario.row && verdicts.at(-1)) || {};
      if (broken && (scenario.rule ? !broken.includes(scenario.rule) : broken.length > 0)) continue;
      const gated = await play(await openStage(rootDir, scenario), gatedPlayer, scenario);
      const ungated = await play(await openStage(UNGATED, scenario, { grantsAll: true }), ungatedPlayer, scenario);
      score(report, { task: id, scenario, verdicts, gated, ungated });
    }
  }
  return report;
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

/** For each step, what reached the shop: every write, and the step's own call if that is a read. */
async function play(stage, player, { steps }) {
  const playStep = player(stage);
  const seen = [];
  try {
    for (const step of steps) {
      stage.reached = [];
      await playStep(step);
      seen.push(stage.reached.filter((call) => isWrite(call) || isDeepStrictEqual(call, step.call)));
    }
    return seen;
  } finally {
    await stage.close();
  }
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
