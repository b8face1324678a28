// `npm start`: takes the support desk through a refund and a batch of notices, one CLI process for each command.
import { spawnSync } from "node:child_process";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { styleText } from "node:util";
import { createRuntime } from "archmax-runtime";

const rootDir = relative(".", fileURLToPath(new URL(".", import.meta.url))) || ".";
const cli = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
const { sessions, env, close } = await createRuntime({ workspace: { rootDir } });
const suffix = Date.now().toString(36);

/** Shows a command, runs it, and gives the session's status afterwards. */
async function archmax(sessionId, ...args) {
  const shown = args.map((arg) => (/^[\w@.-]+$/.test(arg) ? arg : `'${arg}'`));
  console.log(styleText("bold", `\n$ archmax ${shown.join(" ")}`));
  const { status } = spawnSync(process.execPath, [cli, ...args, "--root", rootDir], { stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
  return (await sessions.get(sessionId)).status;
}

console.log(
  env.ARCHMAX_MODEL
    ? `Using the model ${env.ARCHMAX_MODEL}.`
    : "No model is configured, so a scripted model gives the answers. Everything else is real.\n" +
        "To use your own, set ARCHMAX_MODEL to anthropic/<model> or openai/<model>, with ANTHROPIC_API_KEY or OPENAI_API_KEY.",
);

const refund = `refund-${suffix}`;
const customer = JSON.stringify({ customer: "studio@example.com" });
const ask = (message) => archmax(refund, "run", "support", message, "--session", refund, "--variables", customer);
let status = await ask("My pen arrived cracked. I would like a refund.");
if (status === "awaiting_input") status = await archmax(refund, "reply", refund, "It was ORD-1001.");
else if (status === "completed") status = await ask("It was ORD-1001. Please refund it.");
if (status === "awaiting_decision")
  await archmax(refund, "decide", refund, "--to", "pay", "--by", "finance@example.com");

const notices = `notices-${suffix}`;
const late = JSON.stringify({ order_ids: ["ORD-1002", "ORD-1003"] });
await archmax(notices, "run", "support", "--trigger", "orders_delayed", "--session", notices, "--variables", late);
await archmax(notices, "files", notices, "scratchpad/notices.md");
await close();
