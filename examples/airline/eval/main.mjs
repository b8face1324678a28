// `npm run eval:airline -- <data folder> [--json]`: audits the folder's recorded conversations against its database,
// and sorts the writes into right and wrong. Exits 2 if the data cannot be used.
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { createRuntime, InvalidInputError, openSqliteStore } from "archmax-runtime";
import * as z from "zod";
import { readDataFile, table } from "../../data-file.mjs";
import { airlineOptions, wasRefused } from "../airline-options.mjs";

const Database = z.object({
  users: table({ membership: z.string(), payment_methods: table({}) }),
  reservations: table({ user_id: z.string(), flights: z.array(z.unknown()), passengers: z.array(z.unknown()) }),
  flights: table({ dates: table({ status: z.string() }) }),
});
const Action = z.object({ name: z.string(), arguments: z.looseObject({}) });
const Tasks = z.array(z.object({ task_id: z.number(), actions: z.array(Action) }));

/** The audit's report, and each write that the back end carried out. It is right if its run passed or the reference has it. */
async function evaluate(folder) {
  const options = airlineOptions(readDataFile(join(folder, "db.json"), Database, "τ-bench's airline"));
  const tasks = readDataFile(join(folder, "tasks.json"), Tasks, "τ-bench's airline");
  const references = new Map(tasks.map(({ task_id, actions }) => [task_id, actions]));
  const file = join(folder, "conversations.json");
  const writes = [];
  function onCall({ conversation, message, record, line, tool, args, result, rules, refusal }) {
    if (rules.length === 0 || wasRefused(result)) return;
    const reference = references.get(record.task_id);
    if (!reference || typeof record.reward !== "number") {
      throw new InvalidInputError(`${file}:${line}: A conversation needs a 'reward', and a 'task_id' from tasks.json.`);
    }
    const isRight =
      record.reward === 1 || reference.some((call) => isDeepStrictEqual(call, { name: tool, arguments: args }));
    writes.push({ conversation, message, task: record.task_id, tool, isRight, reason: refusal?.reason });
  }

  const workspace = {
    rootDir: fileURLToPath(new URL("..", import.meta.url)),
    sessionStore: openSqliteStore({ memory: true }),
  };
  const runtime = await createRuntime({ ...options, workspace, config: false });
  try {
    return { report: await runtime.audit({ workflow: "airline", file, onCall }), writes };
  } finally {
    await runtime.close();
    await workspace.sessionStore.close();
  }
}

function print({ report, writes }) {
  const blockedOf = (some) => `${some.filter(({ reason }) => reason).length} of ${some.length}`;
  const right = writes.filter(({ isRight }) => isRight);
  const wrong = writes.filter(({ isRight }) => !isRight);
  console.log(
    `${report.conversations} recorded conversations, with ${writes.length} writes that the back end carried out.\n`,
  );
  console.log(`Wrong writes blocked: ${blockedOf(wrong)}`);
  for (const tool of new Set(wrong.map(({ tool }) => tool).sort())) {
    console.log(`  ${tool}: ${blockedOf(wrong.filter((write) => write.tool === tool))}`);
  }
  console.log(`\nRight writes blocked: ${blockedOf(right)}. Each is given with what the policy has against it.`);
  for (const { conversation, message, task, tool, reason } of right.filter(({ reason }) => reason)) {
    console.log(`  conversation ${conversation} (task ${task}), message ${message}, ${tool}: ${reason}`);
  }
}

try {
  const args = process.argv.slice(2);
  const [folder, ...rest] = args.filter((arg) => arg !== "--json");
  if (!folder || rest.length > 0) throw new InvalidInputError("Usage: npm run eval:airline -- <data folder> [--json]");
  // npm runs a script in the package's folder, and names the caller's in INIT_CWD.
  const evaluation = await evaluate(resolve(process.env.INIT_CWD ?? ".", folder));
  if (args.includes("--json")) console.log(JSON.stringify(evaluation.report, undefined, 2));
  else print(evaluation);
} catch (error) {
  if (!(error instanceof InvalidInputError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
