// npm run soak -- [--short] [--seed n] [--minutes n] [fault…]
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { hostileHistories } from "../hostile/processes.mjs";
import { damagedStores } from "./damage.mjs";
import { fullDisks, kills, stalls } from "./faults.mjs";

const FAULTS = {
  kill: { run: kills, full: 1000, short: 20 },
  stall: { run: stalls, full: 40, short: 3 },
  "full-disk": { run: fullDisks, full: 20, short: 2 },
  damage: { run: damagedStores, full: 400, short: 20 },
  hostile: { run: hostileHistories, full: 20_000, short: 400 },
};
const FINDINGS = { lost: "lost steps", repeated: "repeated effects", stuck: "stuck sessions", wrong: "other faults" };
const SHOWN_FINDINGS = 20;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { short: { type: "boolean" }, seed: { type: "string", default: "1" }, minutes: { type: "string" } },
});
const minutes = Number(values.minutes ?? (values.short ? 5 : 45));
if (!(minutes > 0) || positionals.some((name) => !Object.hasOwn(FAULTS, name))) {
  console.error(`Usage: npm run soak -- [--short] [--seed n] [--minutes n] [${Object.keys(FAULTS).join("|")}]…`);
  process.exit(2);
}

function seeded(name) {
  let draws = 0;
  return () => createHash("sha256").update(`${values.seed} ${name} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
}

const root = mkdtempSync(join(tmpdir(), "archmax-soak-"));
function fail(why) {
  console.error(`${why} The stores are in ${root}.`);
  process.exit(1);
}
setTimeout(
  () => fail(`The soak did not end within ${minutes} minutes: a session may be stuck.`),
  minutes * 60_000,
).unref();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => fail("The soak was interrupted."));

let sound = true;
for (const name of positionals.length > 0 ? positionals : Object.keys(FAULTS)) {
  const times = FAULTS[name][values.short ? "short" : "full"];
  const started = performance.now();
  const { findings, figures } = await FAULTS[name].run({ directory: join(root, name), random: seeded(name), times });
  const counts = Object.entries(findings).map(([kind, found]) => `${found.length} ${FINDINGS[kind] ?? kind}`);
  const seconds = Math.round((performance.now() - started) / 1000);
  console.log(`${name} × ${times} in ${seconds} s: ${counts.join(", ")}`);
  console.log(
    `  ${Object.entries(figures)
      .map(([label, figure]) => `${figure} ${label}`)
      .join(", ")}`,
  );
  const all = Object.values(findings).flat();
  for (const finding of all.slice(0, SHOWN_FINDINGS)) console.log(`  ! ${finding}`);
  sound &&= all.length === 0;
}
if (!sound) fail(`The soak failed with the seed ${values.seed}.`);
rmSync(root, { recursive: true });
