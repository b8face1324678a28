// A process that drives the sessions named on its stdin, and writes its ledger to descriptor 3.
// The writes are synchronous, so whatever this process did is in the ledger however it ends.
import { writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { ClaimLostError, createAgent, StoreError } from "../../dist/index.js";
import { drive, payoutOptions } from "../support/payout.mjs";
import { openStore } from "./open-store.mjs";

const [location, leaseMs] = process.argv.slice(2);
const witness = (entry) => writeSync(3, `${JSON.stringify(entry)}\n`);
const store = await openStore(location, Number(leaseMs));
const agent = await createAgent(payoutOptions(store, witness));

async function perform({ finish }) {
  try {
    await (finish === undefined ? agent.workflow.resume() : drive(agent.workflow, finish, witness));
    witness({ type: "idle", finished: finish });
  } catch (error) {
    const known = error instanceof ClaimLostError || error instanceof StoreError;
    witness({ type: "error", name: error.name, message: known ? error.message : error.stack });
    witness({ type: "idle" });
  }
}

createInterface(process.stdin)
  .on("line", (line) => perform(JSON.parse(line)))
  .on("close", () => process.exit(0));
