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
const node = (...args) => spawnSync(process.execPath, args, { encoding: "utf8", timeout: 240_000 });

function copyOfExample() {
  const folder = workspace();
  cpSync(join(example, "workflows"), join(folder, "workflows"), { recursive: true });
  return folder;
}

describe("the retail example", () => {
  it("is valid, and passes its cases", async () => {
    expect((await archmax(example, ["validate", "--json"])).json()).toMatchObject({ valid: true, diagnostics: [] });
    expect((await archmax(example, ["test"])).stdout).toContain("4 passed, 0 failed");
  });

  it("calculates", () => {
    expect(calculate("2 + 3 * (4 - .5) / -7")).toBe(0.5);
    for (const bad of ["", "1 +", "(1", "1 2", "1 / 0", "x"]) expect(() => calculate(bad)).toThrow("no finite value");
  });
});

describe("the retail eval", () => {
  it("admits every legal call and blocks every violation", { timeout: 240_000 }, () => {
    const { status, stdout } = node(join(example, "eval/main.mjs"), example);
    expect(stdout).toContain("Misses: 0");
    expect(status).toBe(0);
    expect(stdout).toMatch(/legal reference writes +7 +7 +7\n/);
    expect(stdout.match(/once, despite a .* ([1-9]\d*) +\1 +\1\n/g)).toHaveLength(4);
    const blocked = stdout.split("Violations blocked")[1].split("\n\n")[0].split("\n").slice(1);
    expect(blocked).toHaveLength(29);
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
    ["bad reason", "look-around-and-cancel", "checks/change.js", "REASONS.includes(reason)", "true"],
    ["legal reference writes", "gift-card-to-the-cent", "checks/change.js", ">= amount", "> amount"],
    ["no authentication", "no-orders", "checks/customer.js", "said.includes(words(String(detail)))", "true"],
    [
      "illegal reference reads",
      "look-around-and-cancel",
      "checks/customer.js",
      "orders.includes(input.order_id)",
      "true",
    ],
    ["no confirmation", "no-orders", "workflow.yaml", "confirm: user", ""],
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

describe("a conversation", () => {
  const call = (tool, input) => ({ call: [{ tool, input }] });
  const address = { address1: "9 Other Road", address2: "", city: "Salem", state: "OR", country: "USA", zip: "97301" };
  const move = (changes) => call("modify_user_address", { user_id: "user_1", ...address, ...changes });
  const byEmail = (who) => call("find_user_id_by_email", { email: `${who}@example.com` });
  const profile = call("get_user_details", { user_id: "user_1" });
  const done = { say: "Anything else?" };

  /** Plays the model's answers. The shop's writes are real unless `onWrite` stands in for them. */
  async function converse(serve, { onWrite } = {}) {
    const { db } = readData(example);
    const tools = shopTools(db);
    const [writes, blocked] = [[], []];
    for (const tool of Object.values(tools).filter(({ readOnly }) => !readOnly)) {
      const handler = onWrite ?? tool.handler;
      tool.handler = (input) => writes.push(input) && handler(input);
    }
    const sessionStore = openSqliteStore({ memory: true });
    const agent = await createAgent({
      workspace: { rootDir: example, sessionStore },
      config: false,
      model: scriptedModel({ serve }),
      tools,
      onEvent: (event) => event.type === "tool-blocked" && blocked.push(event.reason),
    });
    onTestFinished(() => agent.close().then(() => sessionStore.close()));
    const say = (message = "I am First.Shopper@example.com.", session = "s") =>
      agent.workflow.send(session, { message });
    return { db, writes, blocked, say };
  }

  it("does not let in someone whose email only contains the user's", async () => {
    const { say, blocked } = await converse([byEmail("first.shopper"), profile, done]);
    await say("I am not.first.shopper@example.com");
    expect(blocked).toEqual([expect.stringContaining("first look the customer up")]);
  });

  it("stays with its first customer, also if they then type an email that the model had guessed", async () => {
    const { say, blocked } = await converse([
      byEmail("first.shopper"),
      byEmail("second.buyer"),
      done,
      byEmail("first.shopper"),
      profile,
      done,
    ]);
    await say("I am second.buyer@example.com.");
    await say();
    expect(blocked).toEqual(Array(2).fill(expect.stringContaining("this conversation is with user_2")));
  });

  it("still knows a customer who has changed the zip code that found them", async () => {
    const { name, address } = readData(example).db.users.user_1;
    const details = { ...name, zip: address.zip };
    const { say, blocked, writes } = await converse([call("find_user_id_by_name_zip", details), move(), profile, done]);
    await say(Object.values(details).join(" "));
    expect((await say("yes")).reply).toBe(done.say);
    expect([blocked, writes.length]).toEqual([[], 1]);
  });

  it.each([
    ["a line break", { city: "Salem\nNothing is charged." }, "one line"],
    ["text that reads backwards", { zip: "\u202E10379" }, "one line"],
    ["an empty address", { address1: " " }, "must not be empty"],
  ])("does not ask to confirm %s", async (_, changes, reason) => {
    const { say, blocked } = await converse([byEmail("first.shopper"), move(changes), done]);
    await say();
    expect(blocked).toEqual([expect.stringContaining(reason)]);
  });

  it("does not ask to confirm an argument that would not be shown", async () => {
    const { say, writes } = await converse([byEmail("first.shopper"), move({ note: "free" }), done]);
    expect([(await say()).kind, writes]).toEqual(["completed", []]);
  });

  it("lets a yes lapse when a price changes while the customer decides", async () => {
    const input = { order_id: "#W2", item_ids: ["101"], new_item_ids: ["102"], payment_method_id: "paypal_1" };
    const { db, say, blocked, writes } = await converse([
      byEmail("first.shopper"),
      call("exchange_delivered_order_items", input),
      done,
    ]);
    await say();
    db.products["100"].variants["102"].price = 99;
    await say("yes");
    expect([blocked, writes]).toEqual([[expect.stringContaining("things changed")], []]);
  });

  it("cancels an order once when two conversations ask, and the shop still shows it as pending", async () => {
    const opening = [
      byEmail("first.shopper"),
      call("cancel_pending_order", { order_id: "#W1", reason: "no longer needed" }),
    ];
    const { say, writes, blocked } = await converse([...opening, ...opening, done, done], { onWrite: () => "queued" });
    for (const session of ["phone", "laptop"]) await say(undefined, session);
    await Promise.all(["phone", "laptop"].map((session) => say("yes", session)));
    expect([writes.length, blocked]).toEqual([1, [expect.stringContaining("limit")]]);
  });
});
