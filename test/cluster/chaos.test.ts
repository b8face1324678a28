import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { StoreError } from "../../src/store/errors.js";
import { startChatServer } from "../support/chat-server.js";
import { clusterOf, postgresForThisFile, scripted, soon } from "./cluster.js";
import { sql } from "./postgres.mjs";

const SESSIONS = 1000;
const LEASE_MS = 3000;

const postgres = postgresForThisFile();

/** An agent charges and waits for a timer, a person approves, and a script pays. */
const order = {
  states: {
    charge: {
      instructions: "Charge, wait a second, and advance.",
      triggers: { manual: null },
      tools: { allow: ["effect"] },
      transitions: [{ to: "review", description: "The timer has gone off." }],
    },
    review: { type: "human", instructions: "Approve it.", transitions: [{ to: "pay", description: "Pay it." }] },
    pay: { type: "code", script: "scripts/pay.js", tools: { allow: ["effect"] } },
  },
};
const files = {
  "workflows/order/workflow.yaml": order,
  "workflows/order/scripts/pay.js": `export default async ({ tools }) => {
    await tools.effect({ what: "pay", ms: 100 }).catch((error) => {
      if (!/unknown/.test(error.message)) throw error;
    });
  };`,
  ...scripted("cron", "", { schedule: "* * * * * *" }),
};

const agentCalls = [
  { name: "effect", args: { what: "charge", ms: 100 } },
  { name: "archmax_wait", args: { reason: "Settling.", until: "1s" } },
  { name: "archmax_advance", args: { to: "review", reason: "Settled." } },
];

/** What a client does when it is told that a write may not have been stored. */
async function insist<Result>(work: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
    }
  }
}

it("loses, repeats and strands nothing while workers and the database fail", { timeout: 400_000 }, async () => {
  const chat = await startChatServer();
  onTestFinished(() => chat.close());
  chat.replyWith(async ({ messages, tools }) => {
    await sleep(100);
    const call = agentCalls[messages.filter((message) => message.tool_calls).length];
    return call && tools ? { text: "On it.", calls: [call] } : "It is with a person.";
  });
  const url = await postgres.createDatabase();
  const { fleet, runtime, ledger } = await clusterOf(url, files, { ...chat.env, ARCHMAX_LEASE_MS: `${LEASE_MS}` });
  const workflow = await runtime.workflow("order");
  const startWorker = () => fleet.worker("--concurrency", "20");
  const workers = await Promise.all([startWorker(), startWorker(), startWorker()]);
  const ids = Array.from({ length: SESSIONS }, (_, index) => `order-${index}`);
  const headsOf = async (query) => (await runtime.store.list({ limit: 5000, ...query })).heads;

  const faults = {
    async kill(index: number) {
      workers[index].signal("SIGKILL");
      workers[index] = await startWorker();
    },
    async freeze(index: number) {
      workers[index].signal("SIGSTOP");
      await sleep(LEASE_MS + 1500);
      workers[index].signal("SIGCONT");
    },
    async drain(index: number) {
      workers[index].signal("SIGTERM");
      expect(await workers[index].exited).toBe(0);
      workers[index] = await startWorker();
    },
    restart: () => postgres.stop("fast").then(postgres.start),
    crash: () => postgres.stop("immediate").then(postgres.start),
  };
  const plan = "kill freeze restart kill crash drain kill freeze kill crash".split(" ");

  // Each fault strikes as a batch of its own gets under way, so that none meets an idle cluster on a fast machine.
  async function fireAndBreak() {
    const batch = SESSIONS / plan.length;
    for (const [round, fault] of plan.entries()) {
      const firing = Promise.all(
        ids
          .slice(round * batch, (round + 1) * batch)
          .map((id) => insist(() => workflow.enqueue(id, { message: id, idempotencyKey: id }))),
      );
      await soon(() => ledger("charge").length, 120_000).toBeGreaterThan((round + 0.3) * batch);
      await faults[fault](round % workers.length);
      await firing;
    }
  }

  const approved = new Set<string>();
  async function approve() {
    while (approved.size < SESSIONS) {
      for (const { sessionId } of await headsOf({ decidableBy: true })) {
        if (approved.has(sessionId)) continue;
        await insist(() => workflow.enqueue(sessionId, { decision: { target: "pay" }, idempotencyKey: "approval" }));
        approved.add(sessionId);
      }
      await sleep(200);
    }
  }

  await Promise.all([fireAndBreak(), approve()]);
  const count = async (statuses) => (await headsOf({ workflow: "order", statuses })).length;
  await soon(() => count(["completed", "failed", "rejected"]), 120_000).toBe(SESSIONS);
  expect(await count(["completed"])).toBe(SESSIONS);
  expect(chat.problems).toEqual([]);

  // An effect is missing only where its worker died between storing the intent and the call, and the log says so.
  const effects = ledger().map(({ what, sessionId }) => `${what} ${sessionId}`);
  const happened = new Set(effects);
  expect(effects).toHaveLength(happened.size);
  let unknown = 0;
  for (const id of ids) {
    const events = (await runtime.sessions.timeline(id)).flatMap((step) => step.events);
    const results = events.filter((event) => event.type === "tool-result" && event.tool === "effect");
    const once = ["delivered", "decided"].map((type) => events.filter((event) => event.type === type).length);
    expect([id, results.length, ...once]).toEqual([id, 2, 1, 1]);
    for (const [index, what] of ["charge", "pay"].entries()) {
      if (results[index].status === "ok") expect(happened).toContain(`${what} ${id}`);
      else expect(JSON.stringify(results[index])).toMatch(/unknown/);
      if (results[index].status !== "ok") unknown++;
    }
  }
  expect(unknown).toBeGreaterThan(0);

  // Every second from the first tick until now has one session, of one turn.
  const until = Date.now();
  const ticks = async () => {
    const heads = await headsOf({ workflow: "cron", statuses: ["completed"] });
    const sessions = await Promise.all(heads.map(({ sessionId }) => runtime.sessions.get(sessionId)));
    expect(sessions.filter(({ trail }) => trail.length !== 1)).toEqual([]);
    const times = sessions.map(({ variables }) => Date.parse(variables.scheduled_at.value));
    return times.filter((time) => time <= until).sort();
  };
  await soon(async () => (await ticks()).length).toBeGreaterThan(0);
  const [first] = await ticks();
  const everySecond = Array.from(
    { length: Math.floor((until - first) / 1000) + 1 },
    (_, index) => first + index * 1000,
  );
  await soon(ticks).toEqual(everySecond);

  const stuck = `SELECT FROM archmax_dbos.workflow_status WHERE status <> 'SUCCESS' AND created_at < ${until}`;
  await soon(() => sql(url, stuck), 90_000).toEqual([]);
  console.info(
    `${SESSIONS} sessions, ${plan.length} faults, ${effects.length} effects (${unknown} calls cut off), ` +
      `${everySecond.length} ticks: 0 lost, 0 repeated, 0 stuck.`,
  );
});
