import { dice } from "../support/chance.mjs";
import { callsOfModel } from "./approvals/model.mjs";
import { judge as judgeApprovals } from "./approvals/oracle.mjs";
import { play } from "./approvals/people.mjs";
import * as desk from "./approvals/workflows.mjs";
import { History, Ledger } from "./history.mjs";
import { judge as judgeRules } from "./rules/oracle.mjs";
import * as till from "./rules/till.mjs";
import { openSite } from "./site.mjs";

/** Each has its workflows, its model, its people and its judge. `entries` are the workflows that people may start. */
const TARGETS = {
  approvals: { ...desk, callsOfModel, play, judge: judgeApprovals, entries: ["desk", "desk", "desk", "desk", "front"] },
  rules: { ...till, judge: judgeRules, entries: ["till"] },
};

/** Histories share a site in rounds, so that loading its workflows is not most of the work. */
export const ROUND = 20;

/**
 * Plays `histories` histories against the package `archmax`, and stops early once `enough` violations are found.
 * `sample` is the whole of the first such history, since timers can make a seed play out otherwise the next time.
 * `figures` counts what happened, to show that the attack reached what it aims at.
 */
export async function drive(archmax, { target, seed, histories, enough = 20 }) {
  const [violations, figures] = [[], {}];
  let sample;
  const count = (label) => (figures[label] = (figures[label] ?? 0) + 1);
  for (let round = 0; round * ROUND < histories && violations.length < enough; round++) {
    const site = await openSite(archmax, dice(Math.imul(seed + round, 0x9e3779b1)), TARGETS[target]);
    try {
      for (let index = round * ROUND; index < Math.min(histories, (round + 1) * ROUND); index++) {
        const ledger = new Ledger();
        site.ledger = ledger;
        const history = new History(site, `h${index % ROUND}`);
        await TARGETS[target].play(history);
        const exports = await history.finish();
        const found = [
          ...TARGETS[target].judge(ledger, exports, site.versions),
          ...ledger.of("stuck").map(({ sessionId }) => `input: '${sessionId}' has work that no worker finishes`),
        ];
        violations.push(...found.map((violation) => `${violation} (seed ${seed + round}, history ${index % ROUND})`));
        if (found.length > 0) sample ??= { found, ledger: ledger.entries, exports, versions: site.versions };
        count("histories");
        for (const { kind, rule, paid } of ledger.entries) {
          if (kind === "blocked") count(`blocked by ${rule}`);
          else if (kind === "call") count(paid ? "payments" : "calls that paid nothing");
          else count(`${kind}s`);
        }
      }
    } finally {
      await site.close();
    }
  }
  return { violations, figures, sample };
}
