// Finding, pruning and erasing sessions through the SDK, on any store.
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { Kept, SessionStore } from "../../src/index.js";
import { code, flow, go, human, manual, workflowFiles } from "./flow.js";

const DOCUMENT = {
  guarantees: [{ tool: "pay", after: { state: "review", to: "paid" } }],
  states: {
    start: code("start", {
      ...manual,
      tools: { allow: ["risky", "hang", "archmax_workflow_child"] },
      transitions: [{ to: "review" }, { to: "done" }],
    }),
    done: code("done"),
    review: human("paid"),
    paid: code("paid", { tools: { allow: ["pay"] } }),
  },
};
const SCRIPTS = {
  done: "",
  start: `const { job, learn } = args.variables;
    if (learn) await tools.archmax_set_variables({ variables: { customer: learn.split("").reverse().join("") } });
    if (job === "throw") throw new Error("No.");
    if (job === "raise") await tools.archmax_raise({ code: "no-stock", reason: "None left." });
    if (job === "risky") await tools.risky({}).catch(() => {});
    if (job === "hang") await tools.hang({});
    if (job === "child") await tools.archmax_workflow_child({ customer: "ada" });
    if (job === "review") { ${go("review")} } else if (job !== "raise") { ${go("done")} }`,
  paid: `if (args.variables.broken) throw new Error("No."); await tools.pay({});`,
};

export function careSuite(openStore: () => SessionStore | Promise<SessionStore>) {
  async function desk() {
    const sessionStore = await openStore();
    onTestFinished(() => sessionStore.close());
    const tool = (handler) => ({ description: "A tool.", inputSchema: { type: "object" }, handler });
    const hang = vi.fn(() => new Promise(() => {}));
    const { agent, send } = await flow(DOCUMENT, {
      scripts: SCRIPTS,
      model: { id: "brief", answer: async () => ({ text: "It is with a person.", calls: [] }) },
      files: workflowFiles(
        "child",
        { states: { a: code("a", { triggers: { manual: { requires: ["customer"] } } }) } },
        { a: "" },
      ),
      workspace: { sessionStore },
      results: { pay: "paid" },
      tools: { risky: tool(() => Promise.reject(new Error("Timed out."))), hang: { ...tool(hang), readOnly: true } },
    });
    const ids = async (filter = {}) => (await agent.sessions.list(filter)).map(({ sessionId }) => sessionId).sort();
    return {
      ...agent,
      store: sessionStore,
      ids,
      hang,
      start: (id: string, variables: object) => send({ variables }, id),
    };
  }

  describe("looking after sessions", () => {
    it("finds a session by its id, its title or a variable's short text", async () => {
      const { start, ids } = await desk();
      await start("ticket-42", { title: "Broken kettle", order: 90210, letter: `Dear ${"sir ".repeat(60)}` });
      await start("ticket-43", { learn: "gro.x@ada" });
      const searches = ["ticket", "ticket-42", "KETT", "90210", "ada@x.org", "dear"];
      expect(await Promise.all(searches.map((search) => ids({ search })))).toEqual([
        ["ticket-42", "ticket-43"],
        ["ticket-42"],
        ["ticket-42"],
        ["ticket-42"],
        ["ticket-43"],
        [],
      ]);
    });

    it("says why a session needs someone, until it no longer does", async () => {
      const { start, sessions, workflow, ids, hang } = await desk();
      for (const job of ["fine", "throw", "raise", "risky", "review"]) await start(job, { job });
      await start("parked", { job: "review" });
      await workflow.cancel("parked", { by: "dana" });
      const hanging = start("running", { job: "hang" }).catch(() => {});
      await vi.waitFor(() => expect(hang).toHaveBeenCalled(), 10_000);
      await Promise.all([workflow.cancel("running", { by: "eve" }), hanging]);

      const needing = await sessions.list({ attention: true });
      expect(Object.fromEntries(needing.map(({ sessionId, attention }) => [sessionId, attention]))).toEqual({
        throw: { reason: "rejected" },
        raise: { reason: "failed" },
        risky: { reason: "outcome-unknown" },
        parked: { reason: "cancelled", by: "dana" },
        running: { reason: "cancelled", by: "eve" },
      });
      const { unsettled } = await sessions.get("risky");
      await workflow.settle("risky", { call: unsettled[0].id, done: true });
      await start("raise", { job: "fine" });
      expect(await ids({ attention: true })).toEqual(["parked", "running", "throw"]);
    });

    it("prunes no session with an unspent approval or an unsettled call, and says why", async () => {
      const { start, sessions, workflow, ids } = await desk();
      await start("unsettled", { job: "risky" });
      for (const id of ["paid", "unpaid"]) {
        await start(id, { job: "review", broken: id === "unpaid" });
        await workflow.decide(id, { to: "paid" });
      }
      await start("last", { job: "review" });
      const kept: Kept[] = [];
      expect(await sessions.prune({ olderThan: 0, onKept: (one) => kept.push(one) })).toEqual(["paid"]);
      expect(kept).toEqual([
        { sessionId: "unsettled", reason: expect.stringContaining("archmax settle unsettled") },
        { sessionId: "unpaid", reason: expect.stringContaining("pay was approved at 'review'") },
      ]);
      expect(await ids()).toEqual(["last", "unpaid", "unsettled"]);
    });

    it("erases every session that has held a value, with children, forks and queued inputs, and no other", async () => {
      const { start, sessions, workflow, store, ids } = await desk();
      const value = 'a"d\\a%';
      await start("parked", { customer: value, job: "review" });
      await start("caller", { customer: value, job: "child" });
      await start("changed", { customer: value });
      await start("changed", { customer: "bob" });
      await start("learnt", { learn: [...value].reverse().join("") });
      await workflow.fork("learnt", { at: 1, sessionId: "early" });
      await workflow.fork("early", { at: 1, sessionId: "fork-of-fork" });
      await workflow.enqueue("queued", { variables: { customer: value } });
      await start("longer", { customer: `${value}2` });
      await start("other-name", { customer: "bob", friend: value });
      await workflow.fork("longer", { at: 1, sessionId: "longer-fork" });

      const holders = ["caller", "caller~1", "changed", "early", "fork-of-fork", "learnt", "parked", "queued"];
      expect(await sessions.erase({ variable: "customer", value })).toEqual({
        erased: false,
        sessions: holders,
        kept: [],
      });
      expect(await ids()).toHaveLength(9);
      const erasure = await sessions.erase({ variable: "customer", value, confirm: true });
      expect(erasure).toMatchObject({ erased: true, sessions: holders, kept: [] });
      expect(erasure.remains?.includes("VACUUM FULL") ?? false).toBe("dialect" in store);
      expect([await ids(), await store.head("caller~1"), await store.queueLength()]).toEqual([
        ["longer", "longer-fork", "other-name"],
        undefined,
        0,
      ]);
      await expect(sessions.erase({ variable: "customer", value: "" })).rejects.toThrow(/Give the value/);
    });

    it("erases a session that was sent the value while a decision was pending", async () => {
      const { start, sessions, ids } = await desk();
      await start("parked", { customer: "bob", job: "review" });
      await start("parked", { customer: "bob", job: "review", passport: "X77" });
      await sessions.erase({ variable: "passport", value: "X77", confirm: true });
      expect(await ids()).toEqual([]);
    });

    it("erases a child that holds the value, and names the caller that it keeps", async () => {
      const { start, sessions, ids } = await desk();
      await start("batch", { job: "child" });
      expect(await sessions.erase({ variable: "customer", value: "ada", confirm: true })).toMatchObject({
        sessions: ["batch~1"],
        kept: [{ sessionId: "batch", reason: expect.stringContaining("batch~1") }],
      });
      expect(await ids()).toEqual(["batch"]);
    });
  });
}
