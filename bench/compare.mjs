// Measures this package beside its peers, and exits 1 if an "at least" is missed.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command, Option } from "commander";
import { extras } from "./compare/extras.mjs";
import { install } from "./compare/install.mjs";
import { measures } from "./compare/measures.mjs";
import { report } from "./compare/report.mjs";
import { hardware } from "./figures.mjs";
import { startModelServer } from "./model-server.mjs";
import { loadRecordings } from "./recordings.mjs";

/** While a slow peer has its turn the others sit idle, and deepagents is up to twice as slow after such a pause. */
const OPTIONAL_PEERS = ["mastra", "ai"];
const known = { ...measures, ...extras };

const program = new Command("npm run bench --")
  .argument("[conversations.json]", "recorded conversations; without them that measure is left out")
  .addOption(new Option("--only <measure...>", "run these measures").choices(Object.keys(known)))
  .addOption(new Option("--with <peer...>", "add these peers to the rotation").choices(OPTIONAL_PEERS))
  .option("--quick", "one round after a short warm-up, to see that it runs")
  .option("--limit <seconds>", "how long a contender may take over one job", Number, 120)
  .option("--profile <folder>", "write CPU profiles of this package's processes there", (path) => resolve(path))
  .parse();
const { only = Object.keys(measures), with: added = [], quick = false, limit, profile } = program.opts();
const [recordingsPath] = program.args;

if (!(limit > 0)) program.error("--limit must be a number of seconds above 0.");
if (Number.parseInt(process.versions.node, 10) < 22) {
  program.error(`The peers need Node 22.13 or later, and this is ${process.version}. Put a newer one first on PATH.`);
}

const recordings = recordingsPath && loadRecordings(resolve(process.env.INIT_CWD ?? ".", recordingsPath));
const scratch = mkdtempSync(join(tmpdir(), "archmax-bench-"));
const model = await startModelServer();
process.on("SIGINT", () => process.exit(130));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

console.log(`${hardware()}. Stores are in ${tmpdir()}.`);
install(scratch);
const includes = (name) => !OPTIONAL_PEERS.includes(name) || added.includes(name);
const bench = { model, scratch, recordings, quick, limitSeconds: limit, profile, includes };
const missed = [];
for (const name of only) {
  for await (const row of known[name](bench)) if (!report(row)) missed.push(row.title);
}
model.close();

console.log(missed.length > 0 ? `\nMissed:\n  ${missed.join("\n  ")}` : '\nEvery "at least" that was measured holds.');
process.exitCode = missed.length > 0 ? 1 : 0;
