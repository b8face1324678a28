import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { StoreError } from "../../src/store/errors.js";
import type { SessionStore } from "../../src/store/port.js";
import { claimSuite } from "./store-claim-suite.js";
import { countSuite } from "./store-count-suite.js";
import { figureSuite } from "./store-figure-suite.js";
import { awkwardText, blobOf, erase, eventually, type Handles, headOf, save } from "./store-fixtures.js";
import { listSuite, searchSuite } from "./store-list-suite.js";

/** Opens one more handle on a store, as another process would. A store with only one handle may give it again. */
export type OpenHandle = () => SessionStore | Promise<SessionStore>;

/** What every implementation of the store port must do. `factory` makes an empty store; the suite closes its handles. */
export function storeSuite(name: string, factory: () => OpenHandle | Promise<OpenHandle>): void {
  describe(name, () => {
    const handles = {} as Handles;
    beforeEach(async () => {
      const open = await factory();
      handles.store = await open();
      handles.other = await open();
    });
    afterEach(async () => {
      await handles.store.close();
      await handles.other.close();
    });
    describe("log", () => logSuite(handles));
    describe("blobs and firings", () => blobSuite(handles));
    describe("values", () => valueSuite(handles));
    describe("claims", () => claimSuite(handles));
    describe("counts", () => countSuite(handles));
    describe("figures", () => figureSuite(handles));
    describe("list", () => listSuite(handles));
    describe("search", () => searchSuite(handles));
  });
}

function logSuite(handles: Handles): void {
  it("answers empty before anything is stored", async () => {
    const { store } = handles;
    await store.requestCancel("s");
    expect(await store.head("s")).toBeUndefined();
    expect(await store.read("s")).toEqual([]);
    expect(await store.readBlob(blobOf("x").hash)).toBeUndefined();
    expect(await store.list({ limit: 5 })).toEqual({ heads: [] });
    expect(await store.queueLength()).toBe(0);
    expect(await store.abandoned()).toEqual([]);
    expect(await store.values.get("space", "key")).toBeUndefined();
    expect(await store.values.entries("space")).toEqual([]);
  });

  it("reads from any position, however the records were split into commits", async () => {
    let sessions = 0;
    const commits = fc.array(fc.array(fc.jsonValue({ maxDepth: 2 }), { maxLength: 3 }), { maxLength: 5 });
    await fc.assert(
      fc.asyncProperty(commits, async (batches) => {
        const sessionId = `s${sessions++}`;
        for (const records of batches) await save(handles.store, sessionId, { records });
        const all: unknown[] = JSON.parse(JSON.stringify(batches.flat()));
        for (let from = 0; from <= all.length + 1; from++) {
          expect(await handles.other.read(sessionId, from)).toEqual(all.slice(from));
        }
      }),
      { seed: 1, numRuns: 25 },
    );
  });

  it("gives back any string unchanged", async () => {
    const text = awkwardText;
    const head = headOf("<a/b+c=@é>", { title: text, principal: text, approvers: [text], state: text });
    const records = [{ [text]: text }, text.repeat(300_000)];
    await save(handles.store, head.sessionId, { records, head });
    expect(await handles.other.head(head.sessionId)).toEqual(head);
    expect(JSON.stringify(await handles.other.read(head.sessionId)) === JSON.stringify(records)).toBe(true);
    expect(await handles.other.head(head.sessionId.toUpperCase())).toBeUndefined();
  });

  it("keeps the head until another is given", async () => {
    const claim = await handles.store.claim("s");
    await claim.append({ records: [1], head: headOf("s", { title: "First" }) });
    await claim.append({ records: [2] });
    expect(await handles.other.head("s")).toEqual(headOf("s", { title: "First" }));
    await claim.append({ records: [], head: headOf("s", { state: "b" }), release: true });
    expect(await handles.other.head("s")).toEqual(headOf("s", { state: "b" }));
    expect((await handles.other.claim("s")).stored).toEqual({ uid: "uid-s", length: 2 });
  });

  it("refuses first records that come without a head", async () => {
    await expect(save(handles.store, "s", { records: [1], head: undefined })).rejects.toThrow(StoreError);
  });

  it("stores nothing of a commit that fails, and all of those beside it", async () => {
    const { store } = handles;
    await store.enqueue({ id: "f", sessionId: "bad", body: 1 }, []);
    const [first, bad, last] = await Promise.all([store.claim("first"), store.claim("bad"), store.claim("last")]);
    const blobs = [blobOf("given"), { hash: blobOf("unknown").hash }];
    const results = await Promise.allSettled([
      first.append({ records: [1], head: headOf("first") }),
      bad.append({ records: [2], head: headOf("bad"), blobs, dequeue: "f", release: true }),
      last.append({ records: [3], head: headOf("last") }),
    ]);
    expect(results).toMatchObject([
      { status: "fulfilled" },
      { reason: expect.any(StoreError) },
      { status: "fulfilled" },
    ]);
    expect([await store.read("first"), await store.read("bad"), await store.read("last")]).toEqual([[1], [], [3]]);
    expect(await store.head("bad")).toBeUndefined();
    expect(await store.readBlob(blobOf("given").hash)).toBeUndefined();
    expect(await store.queueLength()).toBe(1);

    await bad.append({ records: [4], head: headOf("bad") });
    expect(await store.read("bad")).toEqual([4]);
  });

  it("erases one session, whose id can be used again under the same claim", async () => {
    const { store } = handles;
    await save(store, "kept", { records: [1] });
    await save(store, "s", { records: [2, 3], head: headOf("s", { approvers: [] }) });
    await store.enqueue({ id: "f", sessionId: "s", body: 1 }, []);
    const claim = await store.claim("s");
    await claim.erase();
    expect([await store.head("s"), await store.read("s"), await store.queueLength()]).toEqual([undefined, [], 0]);
    await claim.append({ records: [4], head: headOf("s", { uid: "second" }) });
    expect([await store.read("s"), await store.read("kept")]).toEqual([[4], [1]]);
    expect(await store.list({ decidableBy: true, limit: 5 })).toEqual({ heads: [] });
  });

  it("keeps a firing that was queued after the claim that erases its session", async () => {
    const { store, other } = handles;
    await save(store, "s", { records: [1] });
    const claim = await store.claim("s");
    await other.enqueue({ id: "late", sessionId: "s", body: 1 }, []);
    await claim.erase();
    await claim.release();
    expect((await other.claim("s")).queued).toEqual([{ id: "late", sessionId: "s", body: 1 }]);
  });

  it("tells watchers of appends through any handle, until they stop", async () => {
    const { store, other } = handles;
    const calls = { stopped: 0, kept: 0, elsewhere: 0 };
    store.watch("s", () => {
      throw new Error("A watcher's fault is its own.");
    });
    const stop = store.watch("s", () => calls.stopped++);
    store.watch("s", () => calls.kept++);
    store.watch("elsewhere", () => calls.elsewhere++);
    await save(other, "s", { records: [1] });
    await eventually(() => calls).toEqual({ stopped: 1, kept: 1, elsewhere: 0 });
    stop();
    await save(store, "s", { records: [2] });
    // Its own handle's append is heard at once, and may be heard again.
    expect([calls.stopped, calls.kept > 1, calls.elsewhere]).toEqual([1, true, 0]);
  });

  it("refuses to be used once it is closed", async () => {
    await handles.store.close();
    await expect(handles.store.read("s")).rejects.toThrow(StoreError);
    await expect(handles.store.claim("s")).rejects.toThrow(StoreError);
  });
}

function blobSuite(handles: Handles): void {
  const blob = blobOf(Uint8Array.from({ length: 5000 }, (_, index) => index));

  it("keeps a blob for as long as a session refers to it", async () => {
    const { store, other } = handles;
    await save(store, "a", { blobs: [blob, blob] });
    await save(store, "b", { blobs: [{ hash: blob.hash }] });
    await erase(store, "a");
    expect(await other.readBlob(blob.hash)).toEqual(blob.bytes);
    await erase(store, "b");
    expect(await other.readBlob(blob.hash)).toBeUndefined();
  });

  it("stores an empty blob, and one that is a view of a larger buffer", async () => {
    const blobs = [blobOf(""), blobOf(blob.bytes.subarray(3, 9))];
    await save(handles.store, "s", { blobs });
    for (const { hash, bytes } of blobs) expect(await handles.other.readBlob(hash)).toEqual(bytes);
  });

  it("passes a firing's blobs to the session that takes them, and drops the rest", async () => {
    const { store, other } = handles;
    const unused = blobOf("unused");
    await save(store, "earlier", { blobs: [blob] });
    await store.enqueue({ id: "f", sessionId: "s", body: 1 }, [{ hash: blob.hash }, unused]);
    await erase(store, "earlier");
    await save(other, "s", { blobs: [{ hash: blob.hash }], dequeue: "f" });
    expect([await store.readBlob(blob.hash), await store.readBlob(unused.hash)]).toEqual([blob.bytes, undefined]);
  });

  it("does not queue a firing whose blob it lacks", async () => {
    const queued = handles.store.enqueue({ id: "f", sessionId: "s", body: 1 }, [{ hash: blob.hash }]);
    await expect(queued).rejects.toThrow(StoreError);
    expect(await handles.store.queueLength()).toBe(0);
  });

  it("queues an id once while it waits, and again after it was taken", async () => {
    const { store, other } = handles;
    const firing = { id: awkwardText, sessionId: "s", body: { text: awkwardText } };
    await store.enqueue(firing, []);
    await other.enqueue({ ...firing, body: "repeat" }, [blob]);
    expect([await other.nextQueued("s"), await other.nextQueued("t")]).toEqual([firing, undefined]);
    const claim = await other.claim("s");
    expect([claim.queued, await store.readBlob(blob.hash)]).toEqual([[firing], undefined]);
    await claim.append({ records: [], dequeue: firing.id });
    expect([await store.queueLength(), await store.head("s")]).toEqual([0, undefined]);
    await store.enqueue(firing, []);
    expect(await other.queueLength()).toBe(1);
    await store.enqueue({ ...firing, id: "a later one" }, []);
    expect(await other.nextQueued("s")).toEqual(firing);
  });
}

function valueSuite(handles: Handles): void {
  it("swaps a value only from the one expected", async () => {
    const { values } = handles.store;
    expect(await values.swap("space", "key", "old", "new")).toBe(false);
    expect(await values.swap("space", "key", undefined, "")).toBe(true);
    expect(await values.swap("space", "key", undefined, "new")).toBe(false);
    expect(await values.swap("space", "key", "", "new")).toBe(true);
    expect(await handles.other.values.get("space", "key")).toBe("new");
    expect(await values.swap("space", "key", "new", undefined)).toBe(true);
    expect(await values.entries("space")).toEqual([]);
  });

  it("keeps spaces and look-alike keys apart", async () => {
    const { values } = handles.store;
    await values.swap(awkwardText, "\ud83d", undefined, awkwardText);
    await values.swap(awkwardText, "\ufffd", undefined, "other");
    await values.swap("nul", "\ud83d", undefined, "elsewhere");
    expect(Object.fromEntries(await values.entries(awkwardText))).toEqual({ "\ud83d": awkwardText, "\ufffd": "other" });
  });

  it("lets one of several racing swaps win", async () => {
    const racers = [handles.store, handles.other, handles.store, handles.other];
    const won = await Promise.all(racers.map(({ values }, index) => values.swap("a", "b", undefined, `${index}`)));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await handles.store.values.get("a", "b")).toBe(`${won.indexOf(true)}`);
  });
}
