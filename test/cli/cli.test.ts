import { execFileSync, spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startChatServer } from "../support/chat-server.js";
import { code, edges, human, manual, workflowFiles } from "../support/flow.js";
import { archmax, CLI, cleanEnv, workspace } from "../support/workspace.js";

const HOSTILE = "red\u001b[31m\u009b2J\rover\u202e";
const toReview = { calls: [{ name: "archmax_advance", args: { to: "review", reason: "ready" } }] };
const desk = workflowFiles(
  "desk",
  {
    states: {
      ask: { ...manual, transitions: edges("review") },
      review: { ...human("pay"), approvers: ["fi nance"] },
      pay: code("pay"),
    },
  },
  { pay: `console.log("paying"); await tools.write_file({ file_path: "scratchpad/r.txt", content: "receipt" });` },
);

async function endpoint(...replies: Parameters<typeof startChatServer>) {
  const server = await startChatServer(...replies);
  onTestFinished(server.close);
  return server;
}

test("a turn prints its flow, its cost and a command that continues it in another process", async () => {
  const { env } = await endpoint(toReview, "Sent on.");
  const root = workspace({ ...desk, ".env": "\ufeffARCHMAX_PRICE_INPUT=1000\r\nARCHMAX_PRICE_OUTPUT=1000\r\n" });
  const parked = await archmax(root, ["run", "Refund, please.", "--session", "-it's $(odd)"], env);
  expect([parked.code, parked.stdout]).toEqual([0, "Sent on.\n"]);
  expect(parked.stderr).toMatch(
    /● ask\n {2}→ review {2}ready\n● review\n⏸ awaiting a decision in review.*tokens in.*\$0\.\d+/s,
  );

  const [command] = /archmax decide .*/.exec(parked.stderr) ?? [];
  const shell = `archmax() { "${process.execPath}" "${CLI}" "$@"; }; ${command} 2>&1`;
  const decided = execFileSync("sh", ["-c", shell], { cwd: root, env: cleanEnv, encoding: "utf8" });
  expect(decided).toMatch(/decided by fi nance.*› code scripts\/pay.js.*│ paying.*✓ completed in pay/s);
});

test("the session commands list, show, fork, export and prune", async () => {
  const { env } = await endpoint(toReview, "Sent on.");
  const root = workspace(desk);
  const run = (...args: string[]) => archmax(root, args, env);
  await run("run", "desk", "Refund.", "--session", "s");
  await run("decide", "s", "--to", "pay", "--by", "fi nance");

  const timeline = (await run("sessions", "s")).stdout;
  const [, step = ""] = /(\d+) {2}\d\d:\d\d:\d\d +agent: Sent on/.exec(timeline) ?? [];
  expect((await run("fork", "s", "--at", step, "--session", "again", "--json")).json().status).toBe(
    "awaiting_decision",
  );
  expect((await run("sessions", "--status", "completed")).stdout).toMatch(/^SESSION.*\ns +desk +completed +pay/);
  expect((await run("files", "s", "scratchpad/r.txt")).stdout).toBe("receipt");
  await run("files", "s", "scratchpad/r.txt", "--output", "saved.txt");
  expect(readFileSync(join(root, "saved.txt"), "utf8")).toBe("receipt");
  expect((await run("export", "s")).json()).toMatchObject({ sessionId: "s", files: [{ path: "scratchpad/r.txt" }] });
  expect((await run("prune", "--older-than", "0s", "--dry-run")).stdout).toBe("s\nWould delete 1 session.\n");
  await run("prune", "--older-than", "0s");
  await run("cancel", "again");
  expect((await run("sessions", "--json")).json()).toMatchObject([
    { sessionId: "again", exit: { code: "turn-cancelled" } },
  ]);
});

test("no one's control characters are printed raw, and --json keeps them exactly", async () => {
  const server = await endpoint();
  server.replyWith(({ messages }) =>
    messages.at(-1)?.role === "tool" ? HOSTILE : { calls: [{ name: HOSTILE, args: { HOSTILE } }] },
  );
  const root = workspace(desk);
  const run = (...args: string[]) => archmax(root, args, server.env);
  const json = await run("run", "desk", HOSTILE, "--session", "s", "--json", "--verbose");
  expect(json.json().reply).toBe(HOSTILE);
  for (const { stdout, stderr } of [
    json,
    await run("run", "desk", HOSTILE),
    await run("sessions", "s"),
    await run("sessions", HOSTILE),
    await run(HOSTILE),
  ]) {
    expect(stdout + stderr).toContain("red\\u001b");
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
});

test("what a config file logs stays out of stdout", async () => {
  const files = workflowFiles("w", { states: { a: code("a", manual) } }, { a: "" });
  const root = workspace({
    ...files,
    ".env": "WHO=me",
    "archmax.config.ts": "const who: string = process.env.WHO; console.log(who); export default {};",
  });
  const result = await archmax(root, ["run", "--json", "--verbose"]);
  expect([result.json().kind, result.stderr.split("\n")[0]]).toEqual(["completed", "me"]);
});

test("validate shows the line and a caret", async () => {
  const root = workspace({
    "workflows/w/workflow.yaml": "instructions: x\nstates:\n  a:\n    triggers: { manual: }\n    on_eror: a\n",
  });
  const { code, stdout } = await archmax(root, ["validate"]);
  expect([code, ...stdout.split("\n").slice(0, 4)]).toEqual([
    1,
    "error: There is no key 'on_eror' here. Did you mean 'on_error'?",
    "  workflows/w/workflow.yaml:5:5  states.a.on_eror",
    "  5 |     on_eror: a",
    "    |     ^",
  ]);
});

test.each<[string[], number, string, object?]>([
  [["run", "desk", "--variables", "{a"], 2, "--variables"],
  [["run", "desk", "--variables", "[]"], 2, "JSON object"],
  [["run", "desk", "--file", "doc"], 2, "name=path"],
  [["run", "desk", "--sesion", "s"], 2, "--session"],
  [["decide", "s"], 2, "--to"],
  [["prune", "--older-than", "30"], 2, "30d"],
  [["run", "dessk"], 1, "Did you mean 'desk'?"],
  [["run", "other", "Hello."], 1, "no workflow 'other'"],
  [["run", "desk", "--trigger", "fax"], 1, "It declares 'manual'"],
  [["run", "desk", "--file", "doc=absent.pdf"], 1, "no file at absent.pdf"],
  [["run", "desk", "--root", "absent"], 1, "no workspace folder"],
  [["run", "desk", "Hello."], 1, "ARCHMAX_API_BASE_URL"],
  [["decide", "absent", "--to", "pay"], 1, "no session 'absent'"],
  [["run", "desk"], 1, "archmax.config.mjs could not be loaded", { "archmax.config.mjs": "export default {" }],
  [["run", "desk"], 1, "workflow.yaml:1:1", { "workflows/desk/workflow.yaml": "stats: {}" }],
])("%j exits with %i and one message", async (args, exitCode, message, files = {}) => {
  const root = workspace({ ...desk, ...files });
  const result = await archmax(root, [...args, "--json"]);
  expect([result.code, result.stderr]).toEqual([exitCode, expect.stringContaining(message)]);
  expect(result.stderr).not.toMatch(/^\s+at /m);
  expect(result.json()).toHaveProperty(exitCode === 2 ? "error.message" : "kind");
  if (existsSync(join(root, "sessions"))) expect((await archmax(root, ["sessions", "--json"])).json()).toEqual([]);
});

test("SIGINT cancels the turn, and SIGTERM leaves it to be resumed", async () => {
  const hang = { write() {} };
  const server = await endpoint(hang, hang, "Resumed.");
  const root = workspace(desk);
  for (const [index, signal] of (["SIGINT", "SIGTERM"] as const).entries()) {
    const running = archmax(root, ["run", "desk", "Hello.", "--session", signal], server.env);
    await vi.waitUntil(() => server.requests.length > index, 30_000);
    running.child.kill(signal);
    expect((await running).code).toBe(1);
  }
  expect((await archmax(root, ["resume", "--json"], server.env)).json()).toMatchObject([
    { sessionId: "SIGTERM", reply: "Resumed." },
  ]);
  expect((await archmax(root, ["sessions", "SIGINT", "--json"])).json().exit.code).toBe("turn-cancelled");
});

describe("on a real terminal", () => {
  function terminal(root: string, args: string[], env: object) {
    const pty = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    const child = spawn("python3", ["-c", pty, process.execPath, CLI, ...args], {
      cwd: root,
      env: { PATH: process.env.PATH, HOME: process.env.HOME, TERM: "xterm-256color", ...env },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    let [screen, seen] = ["", 0];
    child.stdout.setEncoding("utf8").on("data", (text) => (screen += text));
    return {
      screen: () => screen,
      exit: new Promise((done) => child.on("close", done)),
      /** Waits for text that has not been waited for yet, and then types. */
      async after(text: string, keys = "") {
        await vi.waitFor(() => expect(screen.slice(seen)).toContain(text), 30_000);
        seen = screen.indexOf(text, seen) + text.length;
        child.stdin.write(keys);
      },
    };
  }

  test("chat streams, cancels a turn on Ctrl-C, and takes a decision in place", async () => {
    const partial = {
      chunks: [{ choices: [{ index: 0, delta: { content: "Let me think" } }] }],
      ending: "stall" as const,
    };
    const { env } = await endpoint(partial, toReview, "Sent on.");
    const root = workspace(desk);
    const chat = terminal(root, ["chat", "--session", "s"], env);
    await chat.after("you ›", "Hello.\r");
    await chat.after("Let me think", "\u0003");
    await chat.after("cancelled");
    await chat.after("you ›", "Refund.\r");
    await chat.after("1. pay");
    await chat.after("you ›", "1\r");
    await chat.after("who decides", "fi nance\r");
    await chat.after("comment", "Fine.\r");
    await chat.after("completed in pay");
    await chat.after("you ›", "\u0004");
    expect(await chat.exit).toBe(0);
    expect(chat.screen().split("Sent on.")).toHaveLength(2);
    const { trail } = (await archmax(root, ["sessions", "s", "--json"])).json();
    expect(trail.at(-1)).toMatchObject({ kind: "human", by: "fi nance", reason: "Fine." });
  });

  test("run shows a spinner while it waits, in colour", async () => {
    const { env } = await endpoint({ write() {} });
    const run = terminal(workspace(desk), ["run", "Hello there."], env);
    await run.after("waiting for test-model", "\u0003");
    expect(await run.exit).toBe(1);
    expect(run.screen()).toContain("\u001b[36m");
  });
});
