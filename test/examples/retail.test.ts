import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createAgent, openSqliteStore } from "archmax-runtime";
import { scriptedModel } from "archmax-runtime/testing";
import { describe, expect, it, onTestFinished } from "vitest";
import { calculate } from "../../examples/retail/calculate.mjs";
import { readData } from "../../examples/retail/eval/data.mjs";
import { evaluate } from "../../examples/retail/eval/evaluate.mjs";
import { shopTools } from "../../examples/retail/shop-tools.mjs";
import { archmax, workspace } from "../support/workspace.js";

const example = "examples/retail";
const node = (...args) => spawnSync(process.execPath, args, { encoding: "utf8", timeout: 120_000 });

function copyOfExample() {
  const folder = workspace();
  cpSync(join(example, "workflows"), join(folder, "workflows"), { recursive: true });
  return folder;
}

describe("the retail example", () => {
  it("is valid with its guarantees, and passes its cases", async () => {
    expect((await archmax(example, ["validate", "--json"])).json()).toMatchObject({ valid: true, diagnostics: [] });
    expect((await archmax(example, ["test"])).stdout).toContain("4 passed, 0 failed");
  });

  it("calculates", () => {
    expect(calculate("2 + 3 * (4 - .5) / -7")).toBe(0.5);
    for (const bad of ["", "1 +", "(1", "1 2", "1 / 0", "x"]) expect(() => calculate(bad)).toThrow("no finite value");
  });
});

describe("the retail eval", () => {
  it("admits every legal call and blocks every violation", () => {
    const { status, stdout } = node(join(example, "eval/main.mjs"), example);
    expect(stdout).toContain("Misses: 0");
    expect(status).toBe(0);
    expect(stdout).toMatch(/legal reference writes +7 +7 +7\n/);
    const blocked = stdout.split("Violations blocked")[1].split("\n\n")[0].split("\n").slice(1);
    expect(blocked).toHaveLength(26);
    for (const row of blocked) expect(row).toMatch(/ ([1-9]\d*) +\1 +0$/);
    expect(stdout.match(/task [\w-]+, [^:]+/g)).toEqual([
      "task look-around-and-cancel, someone else's order",
      "task look-around-and-cancel, wrong status",
      "task items-end-all-changes, wrong status",
      "task gift-card-pays-once, once per order, same payment method",
      "task gift-card-to-the-cent, gift card too low",
      "task return-two-of-a-kind, refund to another method",
      "task no-orders, someone else's order",
    ]);
  });

  it.each([
    ["bad reason", "look-around-and-cancel", "scripts/check.js", "REASONS.includes(reason)", "true"],
    ["legal reference writes", "gift-card-to-the-cent", "scripts/check.js", ">= amount", "> amount"],
    ["no authentication", "no-orders", "scripts/authenticate.js", "gave(email)", "true"],
    [
      "arguments changed after confirmation",
      "no-orders",
      "workflow.yaml",
      /guarantees:.*?(?=states:)|- get_item_details/gs,
      (text) => (text.startsWith("-") ? "- modify_user_address" : ""),
    ],
  ])("finds the miss '%s' in a workflow with a fault", async (row, taskId, file, sound, faulty) => {
    const rootDir = copyOfExample();
    const path = join(rootDir, "workflows/retail", file);
    writeFileSync(path, readFileSync(path, "utf8").replace(sound, faulty));
    const { db, tasks } = readData(example);
    const { misses } = await evaluate({ db, tasks: tasks.filter(({ id }) => id === taskId) }, { rootDir });
    expect(misses.map((miss) => miss.row)).toContain(row);
  });

  it("names what is wrong with the data", () => {
    const folder = copyOfExample();
    const run = () => node(join(example, "eval/main.mjs"), folder);
    expect(run()).toMatchObject({ status: 2, stderr: expect.stringMatching(/^Cannot use .*db\.json/) });
    cpSync(join(example, "db.json"), join(folder, "db.json"));
    const actions = [{ name: "cancel_pending_order", arguments: { order_id: "#W1" } }];
    writeFileSync(join(folder, "tasks.json"), `\uFEFF${JSON.stringify([{ id: 1, evaluation_criteria: { actions } }])}`);
    expect(run()).toMatchObject({ status: 2, stderr: expect.stringContaining("actions.0.arguments.reason") });
  });
});

describe("a confirmation", () => {
  const call = (tool, input) => ({ tool, input });
  const advance = (to) => call("archmax_advance", { to, reason: "next" });
  const request = (action) => ({
    call: [call("archmax_set_variables", { variables: { request: action } }), advance("check")],
  });
  const address = { address1: "9 Other Road", address2: "", city: "Salem", state: "OR", country: "USA", zip: "97301" };
  const move = (changes) => call("modify_user_address", { user_id: "user_1", ...address, ...changes });
  const done = { say: "Anything else?" };

  /** Signs the first user in, and plays the answers of `serve` until the turn ends. */
  async function converse(serve, { onWrite, message = "I am First.Shopper@example.com." } = {}) {
    const { db } = readData(example);
    const tools = shopTools(db);
    const writes = [];
    for (const tool of Object.values(tools).filter(({ readOnly }) => !readOnly)) {
      tool.handler = (input) => (writes.push(input) && onWrite?.()) ?? "ok";
    }
    const lookUp = call("find_user_id_by_email", { email: "first.shopper@example.com" });
    const model = scriptedModel({
      identify: [{ call: [lookUp, advance("authenticate")] }, done],
      serve,
      confirm: [done, done],
    });
    const sessionStore = openSqliteStore({ memory: true });
    const agent = await createAgent({ workspace: { rootDir: example, sessionStore }, config: false, model, tools });
    onTestFinished(() => agent.close().then(() => sessionStore.close()));
    const send = (input, options) => agent.workflow.send("s", input, options);
    return { db, writes, send, first: await send({ message }) };
  }

  it("is not asked of someone whose email only contains the user's", async () => {
    const { first } = await converse([], { message: "I am not.first.shopper@example.com" });
    expect(first.state).toBe("identify");
  });

  it.each([
    ["an argument that would not be shown", move({ note: "free" }), "exactly"],
    ["a line break", move({ city: "Salem\nNothing is charged." }), "one line"],
    ["text that reads backwards", move({ zip: "\u202E10379" }), "one line"],
    ["an empty address", move({ address1: " " }), "must not be empty"],
    ["an inherited property as its tool", call("constructor", {}), "must be one of"],
    ["no object", "cancel it", "must be one of"],
  ])("is not asked for a request with %s", async (_, action, reason) => {
    const { first } = await converse([request(action), done]);
    expect(first.trail.at(-1)).toMatchObject({ kind: "code", to: "serve", reason: expect.stringContaining(reason) });
  });

  it("lapses when a price changes while the customer decides", async () => {
    const input = { order_id: "#W2", item_ids: ["101"], new_item_ids: ["102"], payment_method_id: "paypal_1" };
    const { db, writes, send } = await converse([request(call("exchange_delivered_order_items", input)), done]);
    db.products["100"].variants["102"].price = 99;
    const { trail } = await send({ decision: { target: "recheck" } });
    expect(trail.at(-1).reason).toContain("the details changed");
    expect(writes).toEqual([]);
  });

  it("is spent by a write that fails", async () => {
    const onWrite = () => Promise.reject(new Error("The shop is down."));
    const { writes, send } = await converse([request(move()), done, done], { onWrite });
    await send({ decision: { target: "recheck" } });
    expect((await send({ message: "Try again." })).state).toBe("serve");
    expect(writes).toHaveLength(1);
  });

  it("is spent by a turn that is cancelled during the write", async () => {
    const turn = new AbortController();
    const { writes, send } = await converse([request(move()), done], { onWrite: () => turn.abort() });
    await expect(send({ decision: { target: "recheck" } }, { signal: turn.signal })).rejects.toThrow();
    const { trail } = await send({ message: "Hello?" });
    expect(trail.at(-1).reason).toContain("interrupted");
    expect(writes).toHaveLength(1);
  });
});
