// One writer, in order, once: queued messages, idempotency keys and races.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { ModelError, openSqliteStore, SessionConflictError, StoreError } from "../../src/index.js";
import {
  answering,
  blocking,
  calling,
  chat,
  echoing,
  edges,
  failureOf,
  human,
  recording,
  rig,
  START,
  scripted,
  textsOf,
} from "../support/rig.js";

const callThenEcho = (tool) =>
  answering(({ messages }) =>
    messages.at(-1).text === "go" ? { calls: [{ name: tool, args: {} }] } : `heard ${messages.at(-1).text}`,
  );

const twoApprovals = {
  main: {
    states: {
      first: { ...START, ...human("pay", "declined") },
      pay: { type: "code", script: "scripts/pay.js", tools: { allow: ["pay"] }, transitions: edges("second") },
      second: human("pay", "declined"),
      declined: {},
    },
  },
  "main/scripts/pay.js": 'await tools.pay(); await tools.archmax_advance({ to: "second", reason: "paid" });',
};

describe("messages to a running session", () => {
  it("wait their turn, first in first out, and each gets its own outcome", async () => {
    const slow = blocking();
    const { workflow, sessions } = await rig({ main: chat(["slow"]) }).open({
      model: callThenEcho("slow"),
      tools: { slow },
    });
    const first = workflow.send("s", { message: "go" });
    await slow.started;
    const messages = Array.from({ length: 20 }, (_, index) => `message ${index}`);
    const later = messages.map((message) => workflow.send("s", { message }));
    slow.finish();

    expect((await first).reply).toBe("heard done");
    expect((await Promise.all(later)).map(({ reply }) => reply)).toEqual(messages.map((text) => `heard ${text}`));
    expect(textsOf(await sessions.get("s"), "user")).toEqual(["go", ...messages]);
  });

  it("do not interleave when several runtimes send them", async () => {
    const site = rig({ main: chat() });
    const hosts = await Promise.all([1, 2, 3].map(() => site.open({ model: echoing() })));
    await Promise.all(
      hosts.flatMap(({ workflow }, host) => [1, 2, 3].map((n) => workflow.send("s", { message: `${host}.${n}` }))),
    );
    const { messages } = await hosts[0].sessions.get("s");
    const asked = textsOf({ messages }, "user");
    expect(new Set(asked).size).toBe(9);
    expect(messages.map(({ text }) => text)).toEqual(asked.flatMap((text) => [text, `heard ${text}`]));
  });

  it("can be withdrawn while they wait, which leaves the running turn alone", async () => {
    const slow = blocking();
    const { workflow, sessions } = await rig({ main: chat(["slow"]) }).open({
      model: callThenEcho("slow"),
      tools: { slow },
    });
    const first = workflow.send("s", { message: "go" });
    await slow.started;
    const withdrawn = await failureOf(workflow.send("s", { message: "never" }, { signal: AbortSignal.timeout(20) }));
    slow.finish();

    expect(withdrawn.name).toBe("TurnCancelledError");
    expect((await first).kind).toBe("completed");
    expect(textsOf(await sessions.get("s"), "user")).toEqual(["go"]);
  });

  it("wait for a tool that takes several times the lease", async () => {
    const site = rig({ main: chat(["slow"]) });
    const slow = blocking(true);
    const open = () => {
      const sessionStore = openSqliteStore({ directory: site.storeDirectory, leaseMs: 200 });
      onTestFinished(() => sessionStore.close());
      return site.open({ model: callThenEcho("slow"), tools: { slow }, workspace: { sessionStore } });
    };
    const [owner, rival] = [await open(), await open()];
    const first = owner.workflow.send("s", { message: "go" });
    await slow.started;
    const second = rival.workflow.send("s", { message: "next" });
    await sleep(1000);
    slow.finish();

    expect([(await first).reply, (await second).reply]).toEqual(["heard done", "heard next"]);
    expect(slow.calls).toHaveLength(1);
  });
});

describe("enqueued inputs", () => {
  it("outlive their runtime, and run in order with their files before a later message", async () => {
    const site = rig({ main: chat() });
    const sender = await site.open();
    await sender.workflow.enqueue("s", { message: "one", files: { note: { name: "a.txt", content: "kept" } } });
    await sender.workflow.enqueue("s", { message: "two" });
    await sender.stop();

    const { workflow, sessions, runtime } = await site.open({ model: echoing() });
    expect((await workflow.send("s", { message: "three" })).reply).toBe("heard three");
    expect(textsOf(await sessions.get("s"), "user")).toEqual(["one", "two", "three"]);
    expect(Buffer.from(await sessions.readFile("s", "scratchpad/attachments/a.txt")).toString()).toBe("kept");
    expect(await runtime.store.queueLength()).toBe(0);
  });

  it("leave a record when they can no longer be taken, and hold up nothing", async () => {
    const pay = recording();
    const { workflow, sessions } = await rig(twoApprovals).open({ model: echoing(), tools: { pay } });
    await workflow.send("s", { message: "hi" });
    await workflow.enqueue("s", { decision: { target: "pay" } });
    await workflow.enqueue("s", { decision: { target: "pay" } });
    await workflow.enqueue("s", { message: "news?" });
    await workflow.resume();

    expect(pay.calls).toHaveLength(1);
    const events = (await sessions.timeline("s")).flatMap((step) => step.events);
    expect(events.filter(({ type }) => type === "firing-refused")).toHaveLength(1);
    expect(textsOf(await sessions.get("s"), "user")).toEqual(["hi", "news?"]);
  });

  it("stay queued when the store fails as they are taken", async () => {
    const site = rig(twoApprovals);
    const pay = recording();
    const first = await site.open({ model: echoing(), tools: { pay } });
    await first.workflow.send("s", { message: "hi" });
    await first.workflow.enqueue("s", { decision: { target: "pay" } });
    site.edit({ main: { ...twoApprovals.main, title: "Edited" } });

    const { runtime, workflow } = await site.open({ model: echoing(), tools: { pay } });
    vi.spyOn(runtime.store, "readBlob").mockRejectedValueOnce(new StoreError("The disk hiccuped."));
    await expect(workflow.resume("s")).rejects.toThrow("The disk hiccuped.");
    expect((await workflow.resume("s")).state).toBe("second");
    expect(pay.calls).toHaveLength(1);
  });

  it("survive a first turn that is taken back for want of an endpoint", async () => {
    const site = rig({ main: chat() });
    const sender = await site.open();
    const model = answering(async () => {
      await sender.workflow.enqueue("s", { message: "queued", idempotencyKey: "k" });
      throw new ModelError("unreachable", "Nobody is listening.");
    });
    const unlucky = await site.open({ model });
    await expect(unlucky.workflow.send("s", { message: "first" })).rejects.toThrow("Nobody is listening.");

    const { workflow } = await site.open({ model: echoing() });
    expect((await workflow.resume()).map(({ reply }) => reply)).toEqual(["heard queued"]);
  });
});

describe("an idempotency key", () => {
  it("gives the first outcome again, after later turns and in another runtime", async () => {
    const site = rig({ main: chat() });
    const { workflow } = await site.open({ model: echoing() });
    const first = await workflow.send("s", { message: "one", idempotencyKey: "k" });
    await workflow.send("s", { message: "two" });

    const other = await site.open({ model: scripted({}) });
    expect(await other.workflow.send("s", { message: "changed", idempotencyKey: "k" })).toEqual(first);
    expect((await other.workflow.enqueue("s", { message: "one", idempotencyKey: "k" })).outcome).toEqual(first);
  });

  it("makes racing repeats with no session id run once, in one session", async () => {
    const site = rig({ main: chat(["pay"]) });
    const pay = recording();
    const hosts = await Promise.all([1, 2, 3].map(() => site.open({ model: callThenEcho("pay"), tools: { pay } })));
    const [first, ...repeats] = await Promise.all(
      hosts.map(({ workflow }) => workflow.send(undefined, { message: "go", idempotencyKey: "k" })),
    );
    expect(repeats).toEqual([first, first]);
    expect(pay.calls).toHaveLength(1);
    expect(await hosts[0].sessions.list()).toHaveLength(1);
  });

  it("is not used up by a refused start", async () => {
    const main = { states: { talk: { triggers: { manual: { requires: ["order"] } } } } };
    const { workflow } = await rig({ main }).open({ model: echoing() });
    expect((await workflow.send("s", { message: "hi", idempotencyKey: "k" })).kind).toBe("rejected");
    const retried = await workflow.send("s", { message: "hi", variables: { order: 1 }, idempotencyKey: "k" });
    expect(retried.kind).toBe("completed");
  });

  it("keeps a repeated decision off the next park", async () => {
    const pay = recording();
    const { workflow } = await rig(twoApprovals).open({ model: echoing(), tools: { pay } });
    await workflow.send("s", { message: "hi" });
    const first = await workflow.decide("s", { target: "pay" }, { idempotencyKey: "click" });
    expect(await workflow.decide("s", { target: "pay" }, { idempotencyKey: "click" })).toEqual(first);
    expect(pay.calls).toHaveLength(1);
  });

  it("still gives the first outcome once the park has been cancelled", async () => {
    const { workflow } = await rig(twoApprovals).open({ model: echoing(), tools: { pay: recording() } });
    const first = await workflow.send("s", { message: "hi", idempotencyKey: "k" });
    await workflow.cancel("s");
    expect(await workflow.send("s", { message: "hi", idempotencyKey: "k" })).toEqual(first);
  });

  it("finishes the turn that its first attempt left, and starts no other", async () => {
    const site = rig({ main: chat(["pay"]) });
    const pay = blocking();
    const first = await site.open({ model: scripted({ talk: [calling("pay")] }), tools: { pay } });
    const lost = failureOf(first.workflow.send("s", { message: "go", idempotencyKey: "k" }));
    await pay.started;
    await first.stop();
    expect((await lost).name).toBe("TurnSuspendedError");

    const { workflow, sessions } = await site.open({ model: echoing(), tools: { pay } });
    expect((await workflow.send("s", { message: "go", idempotencyKey: "k" })).reply).toMatch(/outcome is unknown/);
    expect(textsOf(await sessions.get("s"), "user")).toEqual(["go"]);
    expect(pay.calls).toHaveLength(1);
  });
});

it("lets one of several racing decisions land, though the session parks again on the same edge", async () => {
  const site = rig(twoApprovals);
  const pay = recording();
  const hosts = await Promise.all([1, 2, 3, 4].map(() => site.open({ model: echoing(), tools: { pay } })));
  await hosts[0].workflow.send("s", { message: "hi" });
  const results = await Promise.allSettled(hosts.map(({ workflow }) => workflow.decide("s", { target: "pay" })));

  expect(results.filter(({ reason }) => reason instanceof SessionConflictError)).toHaveLength(3);
  expect(pay.calls).toHaveLength(1);
});
