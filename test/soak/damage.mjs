// Damages copies of a closed store. Each session must then read as it did, or be refused as damaged.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createAgent, openSqliteStore, StoreError } from "../../dist/index.js";
import { digest, drive, payoutOptions } from "../support/payout.mjs";
import { noFindings } from "../support/payout-audit.mjs";

const SESSION_IDS = ["order-1", "order-2", "order-3"];
const SECTOR = 512;

const sectorOf = (at) => at - (at % SECTOR);
const DAMAGES = {
  "a flipped bit": (bytes, at) => bytes.fill(bytes[at] ^ (1 << (at % 8)), at, at + 1),
  "a zeroed sector": (bytes, at) => bytes.fill(0, sectorOf(at), sectorOf(at) + SECTOR),
  "an overwritten sector": (bytes, at) => bytes.fill("rubbish", sectorOf(at), sectorOf(at) + SECTOR),
  "a cut": (bytes, at) => bytes.subarray(0, at + 1),
};

async function withAgent(directory, work) {
  const store = openSqliteStore({ directory });
  const agent = await createAgent(payoutOptions(store, () => {}));
  try {
    return await work(agent);
  } finally {
    await agent.close();
    await store.close();
  }
}

export async function damagedStores({ directory, random, times }) {
  const sound = new Map();
  await withAgent(directory, async (agent) => {
    for (const sessionId of SESSION_IDS) {
      await drive(agent.workflow, sessionId, () => {});
      sound.set(sessionId, digest(await agent.sessions.export(sessionId)));
    }
  });
  const bytes = readFileSync(join(directory, "store.db"));
  const findings = noFindings();
  const figures = { "reads unchanged": 0, "reads refused": 0 };

  for (let round = 0; round < times; round++) {
    const [name, damage] = Object.entries(DAMAGES)[round % Object.keys(DAMAGES).length];
    const at = Math.floor(random() * bytes.length);
    const copy = join(directory, String(round));
    mkdirSync(copy);
    writeFileSync(join(copy, "store.db"), damage(Buffer.from(bytes), at));
    await withAgent(copy, async (agent) => {
      for (const sessionId of SESSION_IDS) {
        const read = await agent.sessions.export(sessionId).catch((error) => error);
        const where = `${sessionId}, after ${name} at byte ${at}`;
        if (read instanceof StoreError) figures["reads refused"]++;
        else if (read instanceof Error) findings.wrong.push(`${where}: ${read}`);
        else if (digest(read) === sound.get(sessionId)) figures["reads unchanged"]++;
        else findings.lost.push(`${where}: it has changed unnoticed`);
      }
    });
  }
  return { findings, figures };
}
