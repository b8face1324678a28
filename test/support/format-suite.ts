// The stored format is a promise. If this fails, make the build read the old store; do not write the fixture again.
import { expect, it, onTestFinished } from "vitest";
import { createAgent, type SessionStore } from "../../src/index.js";
import { drive, INVOICE, payoutOptions } from "./payout.mjs";

/** `openCopy` gives a store on a new copy of test/fixtures/format-1. */
export function formatSuite(openCopy: () => SessionStore | Promise<SessionStore>) {
  async function openFormat1() {
    const store = await openCopy();
    const ledger = [];
    const agent = await createAgent(payoutOptions(store, (entry) => ledger.push(entry)));
    onTestFinished(() => agent.close().then(() => store.close()));
    return { ...agent, ledger };
  }

  it("reads the sessions, files and children of a format 1 store", async () => {
    const { sessions } = await openFormat1();
    const standing = (await sessions.list()).map(
      ({ sessionId, status, state }) => `${sessionId}: ${status} in ${state}`,
    );
    expect(standing.sort()).toEqual([
      "child-decision: awaiting_decision in work",
      "completed: completed in confirm",
      "decision: awaiting_decision in approve",
      "in-child: running in work",
      "in-script: running in screen",
      "input: awaiting_input in confirm",
      "queued: awaiting_decision in approve",
    ]);
    const { messages, variables, children } = await sessions.export("completed");
    expect([messages[0].text, messages.at(-1).text]).toEqual(["Pay this.", "agent in confirm 2"]);
    expect(variables).toMatchObject({ total: { value: 40, locked: false }, reference: { value: "B-9", locked: true } });
    expect(children.map(({ workflow }) => workflow)).toEqual(["ship", "label", "label"]);
    expect(Buffer.from(await sessions.readFile("completed", variables.invoice.value)).toString()).toBe(INVOICE);
  });

  it("finds the sessions of a format 1 store by their variables", async () => {
    const { sessions } = await openFormat1();
    expect((await sessions.list({ search: "b-9" })).map(({ sessionId }) => sessionId)).toEqual(["completed"]);
    expect((await sessions.erase({ variable: "reference", value: "B-9", confirm: true })).sessions).toHaveLength(4);
    expect(await sessions.list({ search: "b-9" })).toEqual([]);
  });

  it("resumes what a format 1 store has interrupted or queued", async () => {
    const outcomes = await (await openFormat1()).workflow.resume();
    const standing = outcomes.map(({ sessionId, kind, state }) => `${sessionId}: ${kind} in ${state}`);
    expect(standing.sort()).toEqual([
      "in-child: parked in approve",
      "in-script: parked in work",
      "queued: parked in confirm",
    ]);
  });

  const AFTER_APPROVAL = ["payout", "label paid", "receipt"];

  it.each([
    ["completed", []],
    ["input", ["receipt"]],
    ["decision", AFTER_APPROVAL],
    ["queued", AFTER_APPROVAL],
    ["in-child", ["toll", "audit", ...AFTER_APPROVAL]],
    ["child-decision", ["courier", "toll", "audit", ...AFTER_APPROVAL]],
    [
      "in-script",
      ["goods", "wrapping", "stock", "tip", "postage", "label fragile", "courier", "toll", "audit", ...AFTER_APPROVAL],
    ],
  ])("finishes the format 1 session '%s' with only the effects that it still owed", async (sessionId, owed) => {
    const { workflow, sessions, ledger } = await openFormat1();
    await drive(workflow, sessionId, () => {});
    expect(await sessions.get(sessionId)).toMatchObject({ status: "completed", state: "confirm" });
    expect(ledger.flatMap(({ what }) => what ?? []).sort()).toEqual(owed.toSorted());
  });
}
