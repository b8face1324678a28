// Follows docs/tutorial.md as a reader would. Only the install, the model and the server's port are stood in for.
import { execFile } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { type ChatRequest, startChatServer, textOf } from "../support/chat-server.js";
import { eventually } from "../support/served-desk.js";
import { archmax, CLI, cleanEnv, workspace, writeFiles } from "../support/workspace.js";

const page = readFileSync("docs/tutorial.md", "utf8");
const blocks = Array.from(
  page.matchAll(/([^\n]*)\n\n```(\w+)\n(.*?)^``(?=`)/gms),
  ([, lead = "", language, text = ""]) => ({
    lead,
    language,
    text,
  }),
);

/** test/package/ installs the package for real. Here `npx archmax` is the build, and variables outlive their block. */
const SHELL = `set -ea
npm() { [ "$1" = install ] || command npm "$@"; }
npx() { [ "$1" = archmax ] && "${process.execPath}" "${CLI}" "\${@:2}"; }
[ ! -f .variables ] || source .variables
trap 'export -p | grep -E " (SHOP|ANA)=" > .variables || true' EXIT`;

/** Asks for a full refund of the order that the customer names, and then has nothing to add. */
function model({ messages }: ChatRequest) {
  if (messages.some(({ role }) => role === "tool")) return "That is all from me.";
  const isKettle = textOf(messages.at(-1)).includes("kettle");
  const args = isKettle ? { order_id: "A-7", amount: 42 } : { order_id: "B-2", amount: 480 };
  return { calls: [{ name: "issue_refund", args }] };
}

test("every step of the tutorial does what the page says", { timeout: 180_000 }, async () => {
  const root = workspace();
  const provider = await startChatServer();
  onTestFinished(() => provider.close());
  provider.replyWith(model);
  let address = "";
  let printed = "";

  async function run(commands: string) {
    const script = `${SHELL}\n${commands.replaceAll("127.0.0.1:8787", address)}`;
    const env = { ...cleanEnv, ...provider.env, NO_PROXY: "127.0.0.1" };
    const ended = await promisify(execFile)("bash", ["-c", script], { cwd: root, env }).catch((error) => error);
    expect(ended.code ?? 0, `${commands}${ended.stdout}${ended.stderr}`).toBe(commands.includes("# fails") ? 1 : 0);
    expect(ended.stdout + ended.stderr).not.toMatch(/warning:|"error"/);
    return ended.stdout;
  }

  expect(blocks).toHaveLength(page.match(/^```\w/gm)?.length ?? 0);
  for (const { lead, language, text } of blocks) {
    const [, verb, path = ""] = lead.match(/(Save this as|Add this to the end of) `(\S+)`:$/) ?? [];
    if (verb === "Save this as") writeFiles(root, { [path]: text });
    else if (verb) appendFileSync(join(root, path), text);
    else if (language === "text") for (const line of text.trim().split("\n")) expect(printed).toContain(line);
    else if (text === "npx archmax serve\n") {
      const { output } = archmax(root, ["serve", "--port", "0"], provider.env);
      address = await eventually(() => output.stdout.match(/127\.0\.0\.1:\d+/)[0]);
    } else printed = await run(text);
  }
  expect(readFileSync(join(root, "refunds.txt"), "utf8")).toBe("A-7 42\nB-2 480\n");
});
