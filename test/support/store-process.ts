// A process that uses a store as its arguments say, and reports on stdout, one word a line.
import { once } from "node:events";
import type { Claim, SessionHead } from "../../src/store/port.js";
import { openSqliteStore } from "../../src/store/sqlite/index.js";

const [directory = "", role = "", name = "", lease] = process.argv.slice(2);
const store = openSqliteStore({ directory, leaseMs: lease ? Number(lease) : undefined });
const head: SessionHead = {
  sessionId: "s",
  uid: "u",
  workflow: "w",
  status: "running",
  state: "a",
  createdAt: 1,
  updatedAt: 1,
};

async function told(): Promise<void> {
  await once(process.stdin.resume(), "data");
  process.stdin.pause();
}

async function tryToAppend(claim: Claim, record: string): Promise<void> {
  await claim.append({ records: [record], head }).then(
    () => console.log("stored"),
    (error: Error) => console.log(error.name),
  );
}

/** Joins the line, says so, and stores its name when its turn comes. */
async function wait(): Promise<void> {
  const turn = store.claim("s");
  await (await store.claim(name)).release();
  console.log("waiting");
  await (await turn).append({ records: [name], head, release: true });
}

const roles: Record<string, () => Promise<void>> = {
  wait,

  async hold() {
    const claim = await store.claim("s");
    claim.onInterrupt((cause) => console.log(cause));
    await claim.append({ records: [name], head });
    console.log("holding");
    await told();
    await tryToAppend(claim, "late");
    await claim.release();
    await wait();
  },

  async count() {
    console.log("ready");
    await told();
    for (let turn = 0; turn < 10; turn++) {
      const claim = await store.claim("s");
      await claim.append({ records: [claim.stored?.length ?? 0], head, release: true });
    }
    await store.close();
  },

  async flood() {
    const claim = await store.claim("s");
    for (let length = claim.stored?.length ?? 0; ; length += 2) {
      await claim.append({ records: [length, length + 1], head });
      console.log(String(length + 2));
    }
  },

  async overflow() {
    const claim = await store.claim("s");
    for (const record of ["before", "x".repeat(4_000_000), "after"]) await tryToAppend(claim, record);
  },

  async idle() {
    store.watch("s", () => {});
    await store.claim("s");
  },
};

void roles[role]?.();
