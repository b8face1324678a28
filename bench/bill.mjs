// `npm run bench:bill -- <data folder> [workspace]`: what the governed retail example costs in model input and output,
// against a plain loop that makes the same calls. Exits 1 if it costs more, or edits a conversation that could grow.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { InvalidInputError } from "archmax-runtime";
import { readData } from "../examples/retail/eval/data.mjs";
import { startProviders } from "../test/support/provider-server.mjs";
import { billOf } from "./bill/charges.mjs";
import { KINDS, openGoverned, playPlain } from "./bill/loops.mjs";
import { conversationsOf, scriptedAgent } from "./bill/script.mjs";

const EXAMPLE = fileURLToPath(new URL("../examples/retail", import.meta.url));
const MEASURES = { bill: "bill", uncached: "uncached input", calls: "model calls", repaid: "requests that pay again" };

async function measure(kind, conversations, { db, policy, rootDir }) {
  const agent = scriptedAgent();
  const providers = await startProviders(agent.think, { reasons: false });
  const governed = await openGoverned(kind, providers, rootDir);
  const totals = { governed: {}, plain: {} };
  const play = async (side, conversation, loop) => {
    agent.begin(conversation, side);
    await loop();
    const bill = billOf(providers.accepted.splice(0));
    for (const name of Object.keys(MEASURES)) totals[side][name] = (totals[side][name] ?? 0) + bill[name];
  };
  try {
    for (const conversation of conversations) {
      await play("governed", conversation, () => governed.play(conversation, db));
      await play("plain", conversation, () => playPlain(kind, providers, conversation, { db, policy }));
    }
    return totals;
  } finally {
    await governed.close();
    providers.close();
  }
}

function print({ label }, { governed, plain }) {
  const line = (name, ...cells) => console.log(name.padEnd(38) + cells.map((cell) => cell.padStart(12)).join(""));
  const whole = (figure) => Math.round(figure).toLocaleString("en");
  console.log();
  line(label, "governed", "plain loop", "ratio");
  for (const [name, title] of Object.entries(MEASURES)) {
    const ratio = plain[name] > 0 ? `${(governed[name] / plain[name]).toFixed(2)}x` : "";
    line(`  ${title}`, whole(governed[name]), whole(plain[name]), ratio);
  }
}

function readPolicy(folder) {
  try {
    return readFileSync(join(folder, "policy.md"), "utf8");
  } catch ({ message }) {
    throw new InvalidInputError(`The plain loop needs the folder's policy.md as its system prompt (${message}).`);
  }
}

try {
  // npm runs a script in the package's folder, and names the caller's in INIT_CWD.
  const [folder, rootDir = EXAMPLE] = process.argv.slice(2).map((path) => resolve(process.env.INIT_CWD ?? ".", path));
  if (!folder) throw new InvalidInputError("Usage: npm run bench:bill -- <data folder> [workspace]");
  const { db, tasks } = readData(folder);
  const policy = readPolicy(folder);
  const conversations = conversationsOf(tasks, db);
  console.log(
    `${conversations.length} of ${tasks.length} tasks: the others have no call, or one that the policy forbids.`,
  );
  console.log("The model is scripted. Figures are characters: 1.25 for new input, 0.1 for cached input, 5 for output.");
  for (const kind of KINDS) {
    const totals = await measure(kind, conversations, { db, policy, rootDir });
    print(kind, totals);
    const { governed, plain } = totals;
    if (governed.bill > plain.bill || (kind.grows && governed.repaid > 0)) process.exitCode = 1;
  }
} catch (error) {
  if (!(error instanceof InvalidInputError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
