// Times each feature through the SDK, the CLI and HTTP, at a large size and at a tenth of it.
// Exits 1 if an operation fails, or grows more than twice as fast as its job.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { figure, hardware, median } from "./figures.mjs";
import { startModelServer } from "./model-server.mjs";
import { images } from "./width/images.mjs";
import { interfaces } from "./width/interfaces.mjs";
import { attachment, fanOut, grep, history } from "./width/large-turns.mjs";
import { states } from "./width/large-workflow.mjs";
import { fork, resume } from "./width/long-session.mjs";
import { memory, notices, sessions } from "./width/many-sessions.mjs";
import { audit, limit } from "./width/rules.mjs";

/**
 * An item's `prepare(workspace)` fills `workspace.root` for `workspace.size`, and what it returns joins `workspace`.
 * Of an operation, only `run(client, workspace, made)` is timed. `before(workspace)` gives `made`, `after(client)` gives
 * further figures, and `job` says how much more work the full size asks for, if not ten times.
 * Memory is first, so that nothing of another item is in the heap.
 */
const items = {
  memory,
  resume,
  fork,
  history,
  sessions,
  grep,
  "fan-out": fanOut,
  attachment,
  states,
  audit,
  limit,
  images,
  notices,
};
const TOLERANCE = 2;
/** A difference below this, in a figure's own unit, is noise. */
const NOISE = 20;

const options = new Command("npm run bench:width --")
  .addOption(new Option("--only <item...>", "run these items").choices(Object.keys(items)))
  .addOption(new Option("--via <interface...>", "use these interfaces").choices(Object.keys(interfaces)))
  .option("--quick", "one round, in place of the median of three")
  .option("--small", "a tenth of each size, to see that it runs")
  .parse()
  .opts();
const { only = Object.keys(items), via = Object.keys(interfaces), quick, small: isSmall } = options;

const scratch = mkdtempSync(join(tmpdir(), "archmax-width-"));
const model = await startModelServer();
const env = { ARCHMAX_API_BASE_URL: model.url, ARCHMAX_MODEL: "bench" };
process.on("SIGINT", () => process.exit(130));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

/** The operation's time, and then any further figures. */
async function measure({ title, via, job = 10, before, run, after }, workspace, rounds) {
  const times = [];
  let further = [];
  for (let round = 0; round < rounds; round++) {
    const made = await before?.(workspace);
    const { client, close } = await interfaces[via](workspace);
    try {
      const start = performance.now();
      await run(client, workspace, made);
      times.push(performance.now() - start);
      further = (await after?.(client)) ?? [];
    } finally {
      await close();
    }
  }
  return [{ title, unit: "ms", job, value: median(times) }, ...further];
}

/** Each operation's figures, or its error. */
async function measureAt(size, item, operations) {
  const workspace = { root: mkdtempSync(join(scratch, "workspace-")), size, env, model };
  Object.assign(workspace, await item.prepare(workspace));
  const results = [];
  for (const operation of operations) {
    results.push(
      await measure(operation, workspace, quick ? 1 : (operation.rounds ?? item.rounds ?? 3)).catch((error) => error),
    );
  }
  rmSync(workspace.root, { recursive: true });
  return results;
}

function printRow(title, via, ...cells) {
  console.log(`  ${title.padEnd(42)}${via.padEnd(5)}${cells.map((cell) => cell.padStart(13)).join("")}`);
}

console.log(`${hardware()}. Stores are in ${tmpdir()}. A CLI time includes starting Node.`);
for (const [name, item] of Object.entries(items).filter(([name]) => only.includes(name))) {
  const operations = item.operations.filter((operation) => via.includes(operation.via));
  if (operations.length === 0) continue;
  const sizes = [item.size / 10, item.size].map((size) => (isSmall ? Math.ceil(size / 10) : size));
  console.log(`\n${name}: ${item.title}`);
  printRow("", "", ...sizes.map((size) => `N = ${size.toLocaleString("en-US")}`), "growth", "job's growth");
  const [small, large] = [await measureAt(sizes[0], item, operations), await measureAt(sizes[1], item, operations)];

  for (const [index, { title, via }] of operations.entries()) {
    const error = [small[index], large[index]].find((result) => result instanceof Error);
    if (error) {
      printRow(title, via, `FAILED: ${error.message.slice(0, 500)}`);
      process.exitCode = 1;
      continue;
    }
    for (const [row, { title, unit, job, value }] of large[index].entries()) {
      const values = [small[index][row].value, value];
      const growth = value / values[0];
      const verdict = growth > job * TOLERANCE && value - values[0] > NOISE ? ["TOO STEEP"] : [];
      if (verdict.length > 0) process.exitCode = 1;
      printRow(
        title,
        via,
        ...values.map((one) => `${figure(one)} ${unit}`),
        `${growth.toFixed(1)}x`,
        `${job}x`,
        ...verdict,
      );
    }
  }
}
model.close();
