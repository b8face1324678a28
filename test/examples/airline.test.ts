import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createRuntime, openSqliteStore } from "archmax-runtime";
import { describe, expect, it, onTestFinished } from "vitest";
import { airlineOptions } from "../../examples/airline/airline-options.mjs";
import { archmax, workspace } from "../support/workspace.js";

const example = "examples/airline";
const freshDb = () => JSON.parse(readFileSync(join(example, "db.json"), "utf8"));

const on = (flight_number, day) => ({ flight_number, date: `2024-05-${day}` });
const person = { first_name: "First", last_name: "Traveller", dob: "1990-01-01" };
const pay = (...ids) => ids.map((payment_id, index) => ({ payment_id, amount: index === 0 ? 150 : 0 }));
const trip = { user_id: "user_1", origin: "BOS", destination: "DEN", flight_type: "one_way", cabin: "economy" };
const extras = { total_baggages: 1, nonfree_baggages: 0, insurance: "no" };
const book = (changes) => [
  "book_reservation",
  {
    ...trip,
    ...extras,
    flights: [on("EX100", 20)],
    passengers: [person],
    payment_methods: pay("credit_card_1"),
    ...changes,
  },
];
const change = (reservation_id, cabin, flights, payment_id = "credit_card_1") => [
  "update_reservation_flights",
  { reservation_id, cabin, flights, payment_id },
];
const bags = (total_baggages, nonfree_baggages) => [
  "update_reservation_baggages",
  { reservation_id: "INSURE", total_baggages, nonfree_baggages, payment_id: "gift_card_1" },
];
const rename = (...passengers) => ["update_reservation_passengers", { reservation_id: "BASICS", passengers }];
const cancel = (reservation_id) => ["cancel_reservation", { reservation_id }];
const look = (reservation_id) => ["get_reservation_details", { reservation_id }];
const certificate = (user_id, amount) => ["send_certificate", { user_id, amount }];
const home = on("EX200", 25);

/** The conversation of an agent with no rules that makes these calls. */
function recorded(calls, said = "We are user_1 and user_2, and would like compensation.", db = freshDb()) {
  const { tools } = airlineOptions(db);
  const messages = calls.flatMap(([name, args], id) => {
    let content: unknown;
    try {
      content = tools[name].handler(args);
    } catch (error) {
      content = `Error: ${error.message}`;
    }
    return [
      { role: "assistant", tool_calls: [{ id, function: { name, arguments: JSON.stringify(args) } }] },
      { role: "tool", tool_call_id: id, content: typeof content === "string" ? content : JSON.stringify(content) },
    ];
  });
  return [{ role: "user", content: said }, ...messages];
}

async function reasonsAgainst(calls, { said, edit } = {}) {
  const db = freshDb();
  edit?.(db);
  const file = join(workspace({ "log.json": recorded(calls, said, db) }), "log.json");
  const sessionStore = openSqliteStore({ memory: true });
  const runtime = await createRuntime({
    ...airlineOptions(db),
    workspace: { rootDir: example, sessionStore },
    config: false,
  });
  onTestFinished(() => runtime.close().then(() => sessionStore.close()));
  return (await runtime.audit({ workflow: "airline", file })).blocked.map(({ reason }) => reason);
}

const bookedAt = (created_at) => ({ edit: (db) => Object.assign(db.reservations.BASICS, { created_at }) });
const silver = { edit: (db) => Object.assign(db.users.user_1, { membership: "silver" }) };

describe("the airline example", () => {
  it("is valid, and passes its cases", async () => {
    expect((await archmax(example, ["validate", "--json"])).json()).toMatchObject({ valid: true, diagnostics: [] });
    expect((await archmax(example, ["test"])).stdout).toContain("3 passed, 0 failed");
  });

  it("has a back end that searches, and charges what a change costs", () => {
    const { tools } = airlineOptions(freshDb());
    const run = ([name, args]) => tools[name].handler(args);
    const pairs = run(["search_onestop_flight", { origin: "BOS", destination: "SEA", date: "2024-05-20" }]);
    expect(pairs).toMatchObject([[on("EX100", 20), on("EX300", 20)]]);
    expect(run(change("INSURE", "economy", [on("EX100", 21), home])).payment_history.at(-1).amount).toBe(10);
    run(bags(3, 2));
    expect(() => run(bags(4, 3))).toThrow("gift_card_1 holds only 20");
    expect(() => run(book({ insurance: "yes" }))).toThrow("add up to 180");
  });

  it.each([
    ["a booking", [book()]],
    ["a new flight beside one that is kept", [change("INSURE", "economy", [on("EX100", 21), home])]],
    [
      "an upgrade, and then a new flight",
      [change("BASICS", "economy", [on("EX100", 20)]), change("BASICS", "economy", [on("EX100", 21)])],
    ],
    ["a paid bag, and another name", [bags(2, 1), rename(person)]],
    ["cancelling with insurance, or after the airline did", [cancel("INSURE"), cancel("CALLED")]],
    ["cancelling after exactly 24 hours", [cancel("BASICS")], bookedAt("2024-05-14T15:00:00")],
    ["a certificate for a cancelled flight", [look("CALLED"), certificate("user_1", 100)], silver],
    ["a certificate for a delay, after cancelling", [look("DELAYD"), cancel("DELAYD"), certificate("user_2", 100)]],
  ])("allows %s", async (_, calls, options) => {
    expect(await reasonsAgainst(calls, options)).toEqual([]);
  });

  it.each([
    ["has not given the id", [book()], { said: "I am user_11." }],
    ["it is cancelled", [book({ flights: [on("EX100", 14)] })]],
    ["from 1 to 5", [book({ passengers: Array(6).fill(person) })]],
    ["at most 1 of the kind certificate", [book({ payment_methods: pay("certificate_2", "certificate_1") })]],
    ["not in the user's profile", [book({ payment_methods: pay("credit_card_2") })]],
    ["nonfree_baggages must be 0", [book({ nonfree_baggages: 1 })]],
    ["nonfree_baggages must be 2", [bags(3, 1)]],
    ["not removed", [bags(0, 0)]],
    ["basic economy", [change("BASICS", "economy", [on("EX100", 21)])]],
    ["trip type", [change("INSURE", "economy", [on("EX100", 20)])]],
    ["gift card or a credit card", [change("BASICS", "economy", [on("EX100", 20)], "certificate_1")]],
    ["number of passengers", [rename(person, person)]],
    ["has been flown", [cancel("BEGUN1")]],
    ["has no insurance", [cancel("BASICS")], bookedAt("2024-05-14T14:59:00")],
    ["already cancelled", [cancel("INSURE"), cancel("INSURE")]],
    ["has not asked", [look("CALLED"), certificate("user_1", 100)], { ...silver, said: "I am user_1." }],
    ["gives grounds", [look("CALLED"), certificate("user_1", 100)]],
    ["or for another", [look("CALLED"), certificate("user_1", 100), certificate("user_1", 100)], silver],
    ["must be 100", [look("CALLED"), certificate("user_1", 200)], silver],
  ])("refuses with '%s'", async (reason, calls, options) => {
    expect(await reasonsAgainst(calls, options)).toEqual([expect.stringContaining(reason)]);
  });
});

it("the airline eval sorts the writes into right and wrong, and leaves out those that the tool refused", () => {
  const [name, args] = cancel("BEGUN1");
  const run = (reward, ...calls) => ({ task_id: 7, reward, traj: recorded(calls) });
  const folder = workspace({
    "db.json": freshDb(),
    "tasks.json": [{ task_id: 7, actions: [{ name, arguments: args }] }],
    "conversations.json": [
      run(0, cancel("BEGUN1"), cancel("BASICS"), cancel("INSURE"), cancel("NONE")),
      run(1, cancel("INSURE")),
    ],
  });
  const evaluate = (...args) =>
    spawnSync(process.execPath, [join(example, "eval/main.mjs"), ...args], { encoding: "utf8" });
  expect(evaluate(folder).stdout).toMatch(
    /Wrong writes blocked: 1 of 2\n.*Right writes blocked: 1 of 2.*message 1, .*flown/s,
  );
  expect(JSON.parse(evaluate(folder, "--json").stdout)).toMatchObject({
    conversations: 2,
    calls: 5,
    blocked: { length: 3 },
  });
  expect(evaluate(example)).toMatchObject({ status: 2, stderr: expect.stringContaining("tasks.json") });
});
