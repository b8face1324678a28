import { expect, it } from "vitest";
import { ClaimLostError, StoreError } from "../../src/store/errors.js";
import type { Claim, SessionStore } from "../../src/store/port.js";
import type { Handles } from "./store-fixtures.js";
import { eventually, headOf, linedUp, save } from "./store-fixtures.js";

function interruptsOf(claim: Claim): string[] {
  const causes: string[] = [];
  claim.onInterrupt((cause) => causes.push(cause));
  return causes;
}

/** Adds one record that says how many came before it, which goes wrong if two holders overlap. */
async function count(store: SessionStore): Promise<void> {
  const claim = await store.claim("s");
  await claim.append({ records: [claim.stored?.length ?? 0], head: headOf("s") });
  await claim.release();
}

export function claimSuite(handles: Handles): void {
  it("grants a session in the order asked, across handles", async () => {
    const { store, other } = handles;
    const first = await store.claim("s");
    const turns: Promise<void>[] = [];
    for (const [index, handle] of [other, store, store, other, other, store].entries()) {
      turns.push(save(handle, "s", { records: [index] }));
      await linedUp(handle);
    }
    expect([first.stored, await store.read("s")]).toEqual([undefined, []]);
    await first.release();
    await Promise.all(turns);
    expect(await store.read("s")).toEqual([0, 1, 2, 3, 4, 5]);
  });

  it("has one holder at a time", async () => {
    const numbers = Array.from({ length: 40 }, (_, index) => index);
    await Promise.all(numbers.map((index) => count(index % 4 ? handles.store : handles.other)));
    expect(await handles.store.read("s")).toEqual(numbers);
  });

  it("rejects an aborted wait with its reason, and lets the next through", async () => {
    const { store, other } = handles;
    const reason = new Error("No longer wanted.");
    await expect(store.claim("s", { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
    const holder = await store.claim("s");
    const controller = new AbortController();
    const aborted = other.claim("s", { signal: controller.signal });
    await linedUp(other);
    const next = store.claim("s");
    controller.abort(reason);
    await expect(aborted).rejects.toBe(reason);
    await holder.release();
    await next;
  });

  it("leaves nothing behind when aborted at once, and ignores an abort after the grant", async () => {
    const [early, late] = [new AbortController(), new AbortController()];
    const aborted = handles.store.claim("s", { signal: early.signal });
    early.abort();
    await expect(aborted).rejects.toBe(early.signal.reason);
    const claim = await handles.other.claim("s", { signal: late.signal });
    late.abort();
    await claim.append({ records: [1], head: headOf("s") });
  });

  it("cannot write after its release, and a second release leaves the next holder alone", async () => {
    const { store } = handles;
    const first = await store.claim("s");
    const interrupts = interruptsOf(first);
    await first.append({ records: [1], head: headOf("s"), release: true });
    const second = await store.claim("s");
    await first.release();
    await expect(first.append({ records: ["late"] })).rejects.toThrow(ClaimLostError);
    await expect(first.erase()).rejects.toThrow(ClaimLostError);
    await second.append({ records: [2] });
    expect([await store.read("s"), interrupts]).toEqual([[1, 2], []]);
  });

  it("passes each cancel to the holder alone", async () => {
    const { store, other } = handles;
    await other.requestCancel("s");
    const holder = await store.claim("s");
    const waiter = store.claim("s");
    await linedUp(store);
    const interrupts = interruptsOf(holder);
    expect(interrupts).toEqual([]);
    await other.requestCancel("s");
    await eventually(() => interrupts).toEqual(["cancel"]);
    await store.requestCancel("s");
    await eventually(() => interrupts).toEqual(["cancel", "cancel"]);
    expect(interruptsOf(holder)).toEqual(["cancel"]);
    await holder.append({ records: ["cancelled"], head: headOf("s"), release: true });
    expect(interruptsOf(await waiter)).toEqual([]);
  });

  it("hands over the firings queued before it was asked for that still wait", async () => {
    const { store, other } = handles;
    const enqueue = (id: string, sessionId = "s"): Promise<void> => store.enqueue({ id, sessionId, body: id }, []);
    const holder = await store.claim("s");
    for (const id of ["z", "y", "taken"]) await enqueue(id);
    await enqueue("elsewhere", "t");
    const waiter = other.claim("s");
    await linedUp(other);
    await holder.append({ records: [], dequeue: "taken" });
    await enqueue("later");
    await holder.release();
    expect((await waiter).queued.map((firing) => firing.id)).toEqual(["z", "y"]);
  });

  it("calls a session abandoned when it has work left and nobody on it", async () => {
    const { store, other } = handles;
    for (const id of ["left", "held", "both"]) await save(store, id, { head: headOf(id, { status: "running" }) });
    await save(store, "finished");
    for (const id of ["queued", "both", "taken"]) await store.enqueue({ id, sessionId: id, body: 1 }, []);
    await store.claim("held");
    await other.claim("taken");
    expect((await other.abandoned()).sort()).toEqual(["both", "left", "queued"]);
  });

  it("ends its waits and claims when it is closed", async () => {
    const { store } = handles;
    const holder = await store.claim("s");
    const interrupts = interruptsOf(holder);
    const waiting = expect(store.claim("s")).rejects.toThrow(StoreError);
    const appended = holder.append({ records: [1], head: headOf("s") });
    await store.close();
    await Promise.all([waiting, appended]);
    expect(interrupts).toEqual(["lost"]);
    await expect(holder.append({ records: [2] })).rejects.toThrow(ClaimLostError);
    await holder.release();
  });
}
