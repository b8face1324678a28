// npm run soak -- [--short] [--seed n] [--minutes n] [--store sqlite|postgres] [fault…]
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startPostgres } from "../cluster/postgres.mjs";
import { hostileHistories } from "../hostile/processes.mjs";
import { damagedStores } from "./damage.mjs";
import { fullDisks, kills, partitions, stalls } from "./faults.mjs";
import { outages } from "./outage.mjs";

const STORES = ["sqlite", "postgres"];
const FAULTS = {
  kill: { run: kills, on: STORES, full: 1000, short: 20 },
  stall: { run: stalls, on: STORES, full: 40, short: 3 },
  partition: { run: partitions, on: ["postgres"], full: 40, short: 3 },
  outage: { run: outages, on: STORES, full: 1000, short: 60 },
  "full-disk": { run: fullDisks, on: ["sqlite"], full: 20, short: 2 },
  damage: { run: damagedStores, on: ["sqlite"], full: 400, short: 20 },
  approvals: { run: (options) => hostileHistories("approvals", options), on: ["sqlite"], full: 20_000, short: 400 },
  rules: { run: (options) => hostileHistories("rules", options), on: ["sqlite"], full: 10_000, short: 200 },
};
const FINDINGS = { lost: "lost steps", repeated: "repeated effects", stuck: "stuck sessions", wrong: "other faults" };
const SHOWN_FINDINGS = 20;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    short: { type: "boolean" },
    seed: { type: "string", default: "1" },
    minutes: { type: "string" },
    store: { type: "string" },
  },
});
const minutes = Number(values.minutes ?? (values.short ? 5 : 45));
const rounds = (positionals.length > 0 ? positionals : Object.keys(FAULTS)).map((name) =>
  (FAULTS[name]?.on ?? []).filter((store) => store === (values.store ?? store)).map((store) => ({ name, store })),
);
const isMisnamed = positionals.length > 0 && rounds.some((stores) => stores.length === 0);
if (!(minutes > 0) || isMisnamed || rounds.flat().length === 0) {
  console.error(
    `Usage: npm run soak -- [--short] [--seed n] [--minutes n] [--store ${STORES.join("|")}] [${Object.keys(FAULTS).join("|")}]…`,
  );
  process.exit(2);
}

function seeded(name) {
  let draws = 0;
  return () => createHash("sha256").update(`${values.seed} ${name} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
}

const root = mkdtempSync(join(tmpdir(), "archmax-soak-"));
const postgres = rounds.flat().some(({ store }) => store === "postgres") ? await startPostgres() : undefined;
async function fail(why) {
  console.error(`${why} The embedded stores are in ${root}.`);
  await postgres?.close();
  process.exit(1);
}
setTimeout(
  () => fail(`The soak did not end within ${minutes} minutes: a session may be stuck.`),
  minutes * 60_000,
).unref();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => fail("The soak was interrupted."));
process.on("uncaughtException", (error) => fail(`${error.stack}\n`));

let sound = true;
for (const { name, store } of rounds.flat()) {
  const times = FAULTS[name][values.short ? "short" : "full"];
  const started = performance.now();
  const directory = join(root, `${name}-${store}`);
  const location = store === "postgres" ? await postgres.createDatabase() : directory;
  const { findings, figures } = await FAULTS[name].run({ directory, location, random: seeded(name), times });
  const counts = Object.entries(findings).map(([kind, found]) => `${found.length} ${FINDINGS[kind] ?? kind}`);
  const seconds = Math.round((performance.now() - started) / 1000);
  console.log(`${name} × ${times} on ${store} in ${seconds} s: ${counts.join(", ")}`);
  console.log(
    `  ${Object.entries(figures)
      .map(([label, figure]) => `${figure} ${label}`)
      .join(", ")}`,
  );
  const all = Object.values(findings).flat();
  for (const finding of all.slice(0, SHOWN_FINDINGS)) console.log(`  ! ${finding}`);
  sound &&= all.length === 0;
}
if (!sound) await fail(`The soak failed with the seed ${values.seed}.`);
await postgres?.close();
rmSync(root, { recursive: true });
