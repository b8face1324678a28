// Stops the runtime at every store write and effect boundary of the payout workflow, and carries on in a new one.
import { expect, it } from "vitest";
import { createAgent, openSqliteStore } from "../../src/index.js";
import { drive, payoutOptions } from "../support/payout.mjs";
import { audit, noFindings } from "../support/payout-audit.mjs";
import { workspace } from "../support/workspace.js";

/** Runs `work` on a runtime that dies once it has passed `boundaries` of them. Says whether it died. */
async function live(directory, ledger, boundaries, work) {
  const store = openSqliteStore({ directory });
  let passed = 0;
  const dead = () => passed >= boundaries;
  const witness = (entry) => {
    if (!dead()) {
      ledger.push(entry);
      passed++;
    }
    if (dead()) throw new Error("The process has died.");
  };
  const agent = await createAgent(payoutOptions(store, witness));
  try {
    await work(agent, witness);
  } catch (error) {
    if (!dead()) throw error;
  } finally {
    await agent.close();
    await store.close();
  }
  return dead();
}

/** Gives the ledger, once the store that `crashes` leaves has passed the audit. */
async function audited(label, crashes) {
  const directory = workspace();
  const ledger = [];
  await crashes(directory, ledger);
  await live(directory, ledger, Number.POSITIVE_INFINITY, async (agent) => {
    expect(await audit(agent, ledger, ["order"]), label).toEqual(noFindings());
  });
  return ledger;
}

const pay = (agent, witness) => drive(agent.workflow, "order", witness);
const count = (ledger, tool) => ledger.filter((entry) => entry.type === "effect" && entry.tool === tool).length;

it("runs every effect once when nothing crashes", async () => {
  const ledger = await audited("no crash", async () => {});
  expect([count(ledger, "charge"), count(ledger, "reserve")]).toEqual([13, 2]);
});

it("loses nothing and repeats nothing, whichever boundary it stops at", { timeout: 300_000 }, async () => {
  const ledgers = [];
  let [next, pastTheEnd] = [1, false];
  async function stopAtEach() {
    while (!pastTheEnd) {
      const boundary = next++;
      const ledger = await audited(`stopped at boundary ${boundary}`, async (directory, ledger) => {
        if (!(await live(directory, ledger, boundary, pay))) pastTheEnd = true;
      });
      ledgers.push(ledger);
    }
  }
  await Promise.all([stopAtEach(), stopAtEach(), stopAtEach()]);
  expect(ledgers.length).toBeGreaterThan(100);
  // The crashes did fall inside calls: some charges were given up, and some reservations were made again.
  expect(ledgers.some((ledger) => count(ledger, "charge") < 13)).toBe(true);
  expect(ledgers.some((ledger) => count(ledger, "reserve") > 2)).toBe(true);
});

it.each([11, 14, 19])("gets to the end by retries alone when each process lasts %i boundaries", async (boundaries) => {
  await audited(`lives of ${boundaries}`, async (directory, ledger) => {
    const retry = (agent, witness) => {
      const answered = ledger.findLast(({ type }) => type === "told")?.input ?? -1;
      return drive(agent.workflow, "order", witness, answered + 1);
    };
    let lives = 1;
    while (await live(directory, ledger, boundaries, retry)) expect(++lives).toBeLessThan(100);
    expect(lives).toBeGreaterThan(4);
  });
});
