import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import { afterAll, afterEach, beforeAll, beforeEach, expect, it, onTestFinished } from "vitest";
import type { SessionStore } from "../../src/store/port.js";
import { openSqliteStore } from "../../src/store/sqlite/index.js";
import { eventually, linedUp, save } from "../support/store-fixtures.js";

const root = mkdtempSync(join(tmpdir(), "archmax-store-"));
const program = join(root, "store-process.mjs");
const shortLease = "200";
/** Longer than a test may take, so that passing cannot be owed to the lease. */
const longLease = "600000";
let directory: string;
let store: SessionStore;

beforeAll(async () => {
  const entryPoints = ["test/support/store-process.ts"];
  await build({ entryPoints, outfile: program, bundle: true, platform: "node", format: "esm" });
});
beforeEach(() => {
  directory = join(mkdtempSync(join(root, "case-")), "sessions");
  store = openSqliteStore({ directory });
});
afterEach(() => store.close());
afterAll(() => rmSync(root, { recursive: true, force: true }));

function start(role: string, name = "", lease = longLease, fileBlocks = "unlimited") {
  const command = [process.execPath, program, directory, role, name, lease];
  const child = spawn("sh", ["-c", `ulimit -f ${fileBlocks} && exec "$@"`, "sh", ...command], {
    env: { ...process.env, NODE_PATH: resolve("node_modules") },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const exitCode = once(child, "close").then(([code]) => code);
  const kill = async (): Promise<void> => {
    child.kill("SIGKILL");
    await exitCode;
  };
  onTestFinished(kill);
  return {
    lines,
    exitCode,
    kill,
    signal: (signal: NodeJS.Signals) => child.kill(signal),
    tell: () => child.stdin.end("\n"),
    says: (line: string) => eventually(() => lines).toContain(line),
  };
}

it("takes over from a killed holder without waiting for its lease", async () => {
  const holder = start("hold", "killed");
  await holder.says("holding");
  const turn = save(store, "s", { records: ["next"] });
  await linedUp(store);
  expect(await store.read("s")).toEqual(["killed"]);
  await holder.kill();
  await turn;
  expect(await store.read("s")).toEqual(["killed", "next"]);
});

it("lists a killed holder's session as abandoned, and clears its file away", async () => {
  const holder = start("hold");
  await holder.says("holding");
  expect(await store.abandoned()).toEqual([]);
  await holder.kill();
  expect(await store.abandoned()).toEqual(["s"]);
  await linedUp(store);
  await store.close();
  expect(readdirSync(directory, { recursive: true }).sort()).toEqual([".gitignore", "owners", "store.db"]);
});

it("keeps every acknowledged commit, whole, through kills in mid-write", async () => {
  for (let round = 1; round <= 3; round++) {
    const writer = start("flood");
    await eventually(() => writer.lines.length).toBeGreaterThan(round * 100);
    await writer.kill();
    const records = await store.read("s");
    expect(records.length).toBeGreaterThanOrEqual(Number(writer.lines.at(-1)));
    expect(records.length % 2).toBe(0);
    expect(records).toEqual(records.map((_, index) => index));
  }
});

it("fences a stalled holder, which can claim again when it wakes", async () => {
  const holder = start("hold", "stalled", shortLease);
  await holder.says("holding");
  holder.signal("SIGSTOP");
  await eventually(() => store.abandoned()).toEqual(["s"]);
  const claim = await store.claim("s");
  holder.signal("SIGCONT");
  await holder.says("lost");
  holder.tell();
  await holder.says("waiting");
  await claim.append({ records: ["taken over"], release: true });
  expect(await holder.exitCode).toBe(0);
  expect(holder.lines).toEqual(["holding", "lost", "ClaimLostError", "waiting"]);
  expect(await store.read("s")).toEqual(["stalled", "taken over", "stalled"]);
});

it("leaves a slow holder its claim for longer than its lease, and passes it a cancel", async () => {
  const holder = start("hold", "slow", "1500");
  await holder.says("holding");
  const turn = save(store, "s", { records: ["next"] });
  await sleep(2500);
  await store.requestCancel("s");
  await holder.says("cancel");
  holder.tell();
  await Promise.all([turn, holder.exitCode]);
  expect(await store.read("s")).toEqual(["slow", "late", "next", "slow"]);
});

it("serves processes in the order they asked, passing over the dead and the stalled", async () => {
  const claim = await store.claim("s");
  const lineUp = async (name: string, lease?: string): Promise<ReturnType<typeof start>> => {
    const waiter = start("wait", name, lease);
    await waiter.says("waiting");
    return waiter;
  };
  await lineUp("first");
  const stalled = await lineUp("stalled", shortLease);
  const dead = await lineUp("dead");
  await lineUp("second");
  const third = await lineUp("third");
  stalled.signal("SIGSTOP");
  await dead.kill();
  await claim.release();
  await third.exitCode;
  stalled.signal("SIGCONT");
  await stalled.exitCode;
  expect(await store.read("s")).toEqual(["first", "second", "third", "stalled"]);
});

it("is created safely by several processes at once", async () => {
  const racers = Array.from({ length: 5 }, () => start("count"));
  for (const racer of racers) await racer.says("ready");
  for (const racer of racers) racer.tell();
  expect(await Promise.all(racers.map((racer) => racer.exitCode))).toEqual([0, 0, 0, 0, 0]);
  expect(await store.read("s")).toEqual(Array.from({ length: 50 }, (_, index) => index));
});

it("refuses a commit that there is no room for, and goes on with those that fit", async () => {
  const writer = start("overflow", "", longLease, "1000");
  await writer.exitCode;
  expect(writer.lines).toEqual(["stored", "StoreError", "stored"]);
  expect(await store.read("s")).toEqual(["before", "after"]);
});

it("does not keep a process alive that only holds and watches", async () => {
  expect(await start("idle").exitCode).toBe(0);
});
