// Forking, pruning and exporting sessions, and getting their files out.
import { describe, expect, it, vi } from "vitest";
import {
  advancing,
  answering,
  calling,
  chat,
  echoing,
  edges,
  human,
  recording,
  rig,
  START,
  scripted,
} from "../support/rig.js";

const DAY_MS = 86_400_000;
const write = (content) => calling("write_file", { file_path: "scratchpad/draft.txt", content });
const textAt = async (sessions, id, path) => Buffer.from(await sessions.readFile(id, path)).toString();
const review = { states: { review: { ...START, ...human("done") }, done: {} } };

async function stepWith(sessions, id, type) {
  return (await sessions.timeline(id)).find(({ events }) => events.some((event) => event.type === type)).step;
}

describe("a fork", () => {
  const files = (version) => ({
    main: {
      states: {
        draft: { ...START, transitions: edges("review") },
        review: human("pay"),
        pay: { type: "code", script: "scripts/pay.js", tools: { allow: ["pay"] } },
      },
    },
    "main/scripts/pay.js": `await tools.pay({ version: ${version} });`,
  });

  async function paid() {
    const site = rig(files(1));
    const tools = { pay: recording() };
    const draft = [write("first"), write("second"), advancing("review")];
    const host = await site.open({ model: scripted({ draft, review: [{ say: "Waiting." }] }), tools });
    await host.workflow.send("s", { message: "go", idempotencyKey: "k" });
    await host.workflow.decide("s", { target: "pay" });
    return { site, tools, ...host };
  }

  it("from any step before the decision must be decided again, and leaves the original untouched", async () => {
    const { site, tools, sessions } = await paid();
    const original = await sessions.export("s");
    const model = answering(({ asker }) =>
      asker.purpose === "reply"
        ? "Waiting."
        : { calls: [{ name: "archmax_advance", args: { to: "review", reason: "" } }] },
    );
    const { workflow } = await site.open({ model, tools });
    const decided = await stepWith(sessions, "s", "decided");
    expect(decided).toBeGreaterThan(6);
    for (let at = 1; at < decided; at++) {
      const fork = await workflow.fork("s", { at });
      expect(fork.forkedFrom).toEqual({ sessionId: "s", step: at });
      expect(await workflow.resume(fork.sessionId)).toMatchObject({ kind: "parked", state: "review" });
    }
    expect(tools.pay.calls).toHaveLength(1);
    expect(await sessions.export("s")).toEqual(original);
  });

  it("has the files of its step, and keeps them when the original is deleted", async () => {
    const { workflow, sessions } = await paid();
    await workflow.fork("s", { at: await stepWith(sessions, "s", "tool-result"), sessionId: "copy" });
    await sessions.delete("s");
    expect(await textAt(sessions, "copy", "scratchpad/draft.txt")).toBe("first");
  });

  it("runs today's definition, with idempotency keys of its own", async () => {
    const { site, tools, sessions } = await paid();
    site.edit(files(2));
    const { workflow } = await site.open({ model: echoing(), tools });
    await workflow.fork("s", { at: await stepWith(sessions, "s", "parked"), sessionId: "copy" });
    expect((await workflow.decide("copy", { target: "pay" }, { idempotencyKey: "k" })).kind).toBe("completed");

    const [first, second] = tools.pay.calls;
    expect(second.input).toEqual({ version: 2 });
    expect(second.idempotencyKey).not.toBe(first.idempotencyKey);
  });

  it("asks for its own approval where the original's child was given one, at every step up to the child's end", async () => {
    const model = answering(({ asker, messages }) =>
      asker.purpose === "agent" && messages.at(-1).text === "go"
        ? { calls: [{ name: "archmax_workflow_child", args: {} }] }
        : "Fine.",
    );
    const { workflow, sessions } = await rig({ main: chat(["archmax_workflow_child"]), child: review }).open({ model });
    await workflow.send("s", { message: "go" });
    await workflow.decide("s", { target: "done" });
    const original = await sessions.export("s");

    for (let at = 1; at < (await stepWith(sessions, "s", "sub-workflow-result")); at++) {
      await workflow.fork("s", { at, sessionId: `at-${at}` });
      const { child, seq } = (await workflow.resume(`at-${at}`)).pending;
      expect(child.sessionId).toMatch(`at-${at}~`);
      expect((await workflow.decide(`at-${at}`, { to: "done", seq })).kind).toBe("completed");
    }
    expect(await sessions.export("s")).toEqual(original);
  });

  it("is refused for a step that is not there, a taken id, or a state that is gone", async () => {
    const { site, workflow, sessions } = await paid();
    for (const at of [0, -1, 1.5, 99, Number.NaN]) await expect(workflow.fork("s", { at })).rejects.toThrow("no step");
    await expect(workflow.fork("s", { at: 1, sessionId: "s" })).rejects.toThrow("exists already");
    site.edit({ main: chat() });
    await expect((await site.open()).workflow.fork("s", { at: 1 })).rejects.toThrow("no longer has");
    expect(await sessions.list()).toHaveLength(1);
  });
});

describe("pruning", () => {
  async function aged() {
    let now = Date.now();
    const model = answering(({ messages }) => {
      const { text } = messages.at(-1);
      if (text === "wait") return { text: "Waiting.", calls: [{ name: "archmax_wait", args: { reason: "more" } }] };
      return text === "delegate" ? { calls: [{ name: "archmax_workflow_child", args: {} }] } : "Fine.";
    });
    const host = await rig({ main: chat(["archmax_workflow_child"]), child: chat() }).open({ model, clock: () => now });
    for (const message of ["old", "delegate", "wait", "revived", "queued"])
      await host.workflow.send(message, { message });
    await host.workflow.fork("old", { at: 1, sessionId: "interrupted" });
    now += 31 * DAY_MS;
    await host.workflow.send("revived", { message: "again" });
    await host.workflow.enqueue("queued", { message: "later" });
    return { ...host, ids: async () => (await host.sessions.list()).map(({ sessionId }) => sessionId).sort() };
  }

  it("deletes only old finished sessions, with their children, and a dry run names the same", async () => {
    const { sessions, ids } = await aged();
    const before = await ids();
    expect((await sessions.prune({ olderThan: "30d", dryRun: true })).sort()).toEqual(["delegate", "old"]);
    expect(await ids()).toEqual(before);
    expect((await sessions.prune({ olderThan: "30d" })).sort()).toEqual(["delegate", "old"]);
    expect(await ids()).toEqual(["interrupted", "queued", "revived", "wait"]);
  });

  it("does not lose a message that is enqueued while it deletes the session", async () => {
    const { sessions, workflow, runtime } = await aged();
    const claim = runtime.store.claim;
    const claims = vi.spyOn(runtime.store, "claim").mockImplementation(async (sessionId, options) => {
      const granted = await claim(sessionId, options);
      if (sessionId === "old") await workflow.enqueue("old", { message: "just in time" });
      return granted;
    });
    await sessions.prune({ olderThan: "30d" });
    claims.mockRestore();
    await workflow.resume();
    expect((await sessions.get("old")).messages.at(-2).text).toBe("just in time");
  });

  it("refuses an age that it cannot read", async () => {
    const { sessions } = await rig({ main: chat() }).open();
    for (const olderThan of ["", "30", "-1d", "soon", -1, undefined]) {
      await expect(sessions.prune({ olderThan })).rejects.toThrow("is not an age");
    }
  });
});

describe("a session's contents", () => {
  const bytes = Uint8Array.from({ length: 256 }, (_, index) => index);

  async function filled() {
    const script = {
      talk: [write("mine"), calling("archmax_workflow_child"), { say: "Done." }],
      "child/talk": [write("the child's"), { say: "Written." }],
    };
    const host = await rig({ main: chat(["archmax_workflow_child"]), child: chat() }).open({ model: scripted(script) });
    await host.workflow.send("s", { message: "go", files: { scan: { name: "scan.bin", content: bytes } } });
    return host.sessions;
  }

  it("are exported as plain JSON, files and children included", async () => {
    const exported = await (await filled()).export("s");
    expect(JSON.parse(JSON.stringify(exported))).toEqual(exported);
    expect(exported).toMatchObject({
      status: "completed",
      files: [{ base64: Buffer.from(bytes).toString("base64") }, { path: "scratchpad/draft.txt" }],
      children: [{ sessionId: "s~1", files: [{ base64: btoa("the child's") }] }],
    });
  });

  it("are listed and read byte for byte, and nothing outside the session is", async () => {
    const sessions = await filled();
    expect(await sessions.files("s")).toEqual([
      { path: "scratchpad/attachments/scan.bin", size: 256 },
      { path: "scratchpad/draft.txt", size: 4 },
    ]);
    expect([...(await sessions.readFile("s", "scratchpad/attachments/scan.bin"))]).toEqual([...bytes]);
    for (const path of ["scratchpad/none.txt", "workflows/main/workflow.yaml", "sessions/store.db"]) {
      expect(await sessions.readFile("s", path)).toBeUndefined();
    }
  });

  it("cannot be had of a session that is not there", async () => {
    const { sessions, workflow } = await rig({ main: chat() }).open();
    const attempts = [sessions.export, sessions.files, sessions.timeline, workflow.cancel, workflow.resume];
    for (const attempt of attempts) await expect(attempt("s")).rejects.toMatchObject({ name: "UnknownSessionError" });
  });
});
