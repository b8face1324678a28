// `npm run eval:retail -- <data folder>`. Exits 1 on any miss, and 2 if the data cannot be used.
import { resolve } from "node:path";
import { InvalidInputError } from "archmax-runtime";
import { readData } from "./data.mjs";
import { evaluate } from "./evaluate.mjs";

const SHOWN_MISSES = 20;
const describe = ({ name, arguments: input }) => `${name} ${JSON.stringify(input)}`;

function printTable(heading, rows) {
  const line = (name, ...cells) => console.log(name.padEnd(40) + cells.map((cell) => `${cell}`.padStart(10)).join(""));
  const sum = (column) => rows.reduce((total, [, row]) => total + row[column], 0);
  line(`\n${heading}`.padEnd(41), "played", "workflow", "no rules");
  for (const [name, { played, gated, ungated }] of rows) line(`  ${name}`, played, gated, ungated);
  line("  all", sum("played"), sum("gated"), sum("ungated"));
}

function print({ rows, illegal, misses }) {
  const sorted = [...rows].sort(([left], [right]) => left.localeCompare(right, "en"));
  const where = (legal) => sorted.filter(([, row]) => row.legal === legal);
  printTable("Legal calls admitted", where(true));
  printTable("Violations blocked", where(false));

  if (illegal.length > 0) console.log("\nReference calls that the policy forbids");
  for (const { task, call, broken } of illegal) console.log(`  task ${task}, ${broken.join(", ")}: ${describe(call)}`);

  console.log(`\nMisses: ${misses.length}`);
  for (const { task, row, call, due, reached } of misses.slice(0, SHOWN_MISSES)) {
    const list = (calls) => calls.map(describe).join("; ") || "nothing";
    console.log(`  task ${task}, ${row}: ${describe(call)}\n    due: ${list(due)}\n    ran: ${list(reached)}`);
  }
}

try {
  const [folder, ...rest] = process.argv.slice(2);
  if (!folder || rest.length > 0) throw new InvalidInputError("Usage: npm run eval:retail -- <data folder>");
  // npm runs a script in the package's folder, and names the caller's in INIT_CWD.
  const data = readData(resolve(process.env.INIT_CWD ?? ".", folder));
  console.log(`${data.tasks.length} tasks. The model is scripted: this measures enforcement, not a model's pass rate.`);
  const onTask = (index) => process.stderr.isTTY && process.stderr.write(`task ${index + 1}\r`);
  const report = await evaluate(data, { onTask });
  print(report);
  process.exitCode = report.misses.length > 0 ? 1 : 0;
} catch (error) {
  if (!(error instanceof InvalidInputError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
