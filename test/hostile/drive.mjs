import { dice } from "../support/chance.mjs";
import { judge, Ledger } from "./oracle.mjs";
import { playHistory } from "./people.mjs";
import { openSite } from "./site.mjs";

/** Histories share a site in rounds, so that loading its workflows is not most of the work. */
export const ROUND = 20;

/**
 * Plays `histories` histories against the package `archmax`, and stops early once `enough` violations are found.
 * `sample` is the whole of the first such history, since timers can make a seed play out otherwise the next time.
 * `figures` counts what happened, to show that the attack reached what it aims at.
 */
export async function drive(archmax, { seed, histories, enough = 20 }) {
  const [violations, figures] = [[], {}];
  let sample;
  const count = (label) => (figures[label] = (figures[label] ?? 0) + 1);
  for (let round = 0; round * ROUND < histories && violations.length < enough; round++) {
    const site = await openSite(archmax, dice(Math.imul(seed + round, 0x9e3779b1)));
    try {
      for (let index = round * ROUND; index < Math.min(histories, (round + 1) * ROUND); index++) {
        const ledger = new Ledger();
        site.ledger = ledger;
        const exports = await playHistory(site, archmax, `h${index % ROUND}`);
        const found = judge(ledger, exports, site.versions);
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
