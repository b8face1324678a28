import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import { afterAll, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { blobOf, headOf, linedUp, save } from "../../../test/support/store-fixtures.js";
import { storeSuite } from "../../../test/support/store-suite.js";
import { ConfigurationError } from "../../base/errors.js";
import { StoreError, StoreFormatError } from "../errors.js";
import type { SessionStore } from "../port.js";
import { Database } from "./database.js";
import { openSqliteStore } from "./index.js";

const root = mkdtempSync(join(tmpdir(), "archmax-store-"));
const freshDirectory = (): string => join(mkdtempSync(join(root, "case-")), "sessions");
afterAll(() => rmSync(root, { recursive: true, force: true }));

storeSuite("the store in a file", () => {
  const directory = freshDirectory();
  return () => openSqliteStore({ directory });
});

storeSuite("the store in memory", () => {
  const store = openSqliteStore({ memory: true });
  return () => store;
});

describe("the store's files", () => {
  let directory: string;
  let file: string;
  beforeEach(() => {
    directory = freshDirectory();
    file = join(directory, "store.db");
  });

  function open(): SessionStore {
    const store = openSqliteStore({ directory });
    onTestFinished(() => store.close());
    return store;
  }

  async function createAndClose(): Promise<void> {
    const store = open();
    await save(store, "s", { records: ["the record", "x".repeat(9000)], blobs: [blobOf("the blob")] });
    await store.close();
  }

  const runSql = (sql: string): unknown => new Sqlite(file).exec(sql).close();
  const rewrite = (change: (bytes: Buffer) => Buffer): void => writeFileSync(file, change(readFileSync(file)));

  it("creates nothing for a reader, who sees the store once another has created it", async () => {
    const reader = open();
    reader.watch("s", () => {});
    await Promise.all([reader.read("s"), reader.list({ limit: 1 }), reader.abandoned(), reader.requestCancel("s")]);
    expect(existsSync(directory)).toBe(false);
    await save(open(), "s", { records: [1] });
    expect(await reader.read("s")).toEqual([1]);
  });

  it("keeps its folder private and out of Git, and leaves no WAL", async () => {
    await createAndClose();
    expect([statSync(directory).mode & 0o777, statSync(file).mode & 0o777]).toEqual([0o700, 0o600]);
    expect(readFileSync(join(directory, ".gitignore"), "utf8")).toContain("/store.db*");
    // Only a disk that is nearly full gets a reserve.
    const names = readdirSync(directory, { recursive: true }).filter((name) => name !== "store.db-reserve");
    expect(names.sort()).toEqual([".gitignore", "owners", "store.db"]);
  });

  it.each([
    ["of a newer format", () => runSql("PRAGMA user_version = 99"), /format 99.*newer.*Upgrade/],
    ["of another program", () => runSql("PRAGMA application_id = 0"), /another program.*move the folder/],
    ["that is no database", () => writeFileSync(file, "Some notes.\n".repeat(99)), /not a session store/],
    ["that was cut short", () => rewrite((bytes) => bytes.subarray(0, bytes.length / 2)), /damaged.*backup/],
    ["that was overwritten", () => rewrite((bytes) => bytes.fill(0xff, 100, 3000)), /damaged.*backup/],
  ])("refuses a file %s, and leaves it as it is", async (_, spoil, message) => {
    await createAndClose();
    spoil();
    const before = readFileSync(file);
    const store = open();
    await expect(store.read("s")).rejects.toThrow(StoreFormatError);
    await expect(store.claim("s")).rejects.toThrow(message);
    await store.close();
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  it("notices a changed byte in a record or a blob", async () => {
    await createAndClose();
    rewrite((bytes) => Buffer.from(bytes.toString("latin1").replaceAll(/the (?=record|blob)/g, "thy "), "latin1"));
    await expect(open().read("s")).rejects.toThrow(StoreFormatError);
    await expect(open().readBlob(blobOf("the blob").hash)).rejects.toThrow(StoreFormatError);
  });

  it("notices a log that has lost its end", async () => {
    await createAndClose();
    runSql("DELETE FROM log");
    await expect(open().read("s")).rejects.toThrow(StoreFormatError);
    await expect(open().claim("s")).rejects.toThrow(StoreFormatError);
  });

  it("does not take a session that a damaged index hides for a new one", async () => {
    await createAndClose();
    const sqlite = new Sqlite(file);
    const page = sqlite
      .prepare("SELECT rootpage FROM sqlite_schema WHERE name LIKE '%autoindex_sessions%'")
      .pluck()
      .get();
    const start = (Number(page) - 1) * Number(sqlite.pragma("page_size", { simple: true }));
    sqlite.close();
    rewrite((bytes) => bytes.fill('"t"', bytes.indexOf('"s"', start), bytes.indexOf('"s"', start) + 3));
    await expect(open().read("s")).rejects.toThrow(StoreFormatError);
    await expect(open().claim("s")).rejects.toThrow(StoreFormatError);
  });

  it("says so when its folder is a file", async () => {
    writeFileSync(directory, "");
    await expect(open().claim("s")).rejects.toThrow(/cannot be used.*is a folder/);
  });

  it("says that the disk is full, and works again when there is room", async () => {
    const database = new Database(directory);
    onTestFinished(() => database.close());
    const allowPages = (pages: number): Promise<unknown> =>
      database.write("durable", (connection) => connection.get(`PRAGMA max_page_count = ${pages}`));
    const write = (): Promise<number> =>
      database.write("durable", (connection) => connection.run("INSERT INTO log VALUES (1, 0, ?)", "x".repeat(9000)));
    await allowPages(1);
    await expect(write()).rejects.toThrow(StoreError);
    await expect(write()).rejects.toThrow(/disk is full.*Free some space/);
    await allowPages(1000);
    expect(await write()).toBe(1);
  });

  it("syncs a shared commit if any write in it is durable", async () => {
    const database = new Database(directory);
    onTestFinished(() => database.close());
    const level = (durability: "durable" | "volatile"): Promise<unknown> =>
      database.write(durability, (connection) => connection.get("PRAGMA synchronous"));
    const [normal, full] = [{ synchronous: 1 }, { synchronous: 2 }];
    expect([await level("durable"), await level("volatile")]).toEqual([full, normal]);
    expect(await Promise.all([level("volatile"), level("durable")])).toEqual([full, full]);
  });

  it("waits for another writer's lock while the event loop and reads go on", async () => {
    const store = open();
    const claim = await store.claim("s");
    const locker = new Sqlite(file).exec("BEGIN IMMEDIATE");
    const appended = claim.append({ records: [1], head: headOf("s") });
    await sleep(30);
    expect(await store.read("s")).toEqual([]);
    locker.close();
    await appended;
    expect(await store.read("s")).toEqual([1]);
  });

  it("stops an append by its fence alone, before the holder has heard of the loss", async () => {
    const claim = await open().claim("s");
    const causes: string[] = [];
    claim.onInterrupt((cause) => causes.push(cause));
    runSql("DELETE FROM tickets");
    await expect(claim.append({ records: [1], head: headOf("s") })).rejects.toThrow(/no longer holds/);
    expect([causes, await open().head("s")]).toEqual([["lost"], undefined]);
  });

  it("frees a session whose release could not be stored, as soon as it can be", async () => {
    const claim = await open().claim("s");
    const other = open();
    const next = other.claim("s");
    await linedUp(other);
    runSql("CREATE TRIGGER no_room BEFORE DELETE ON tickets BEGIN SELECT RAISE(ABORT, 'no room'); END");
    await claim.release();
    runSql("DROP TRIGGER no_room");
    await next;
  });

  it("refuses a lease that is no length of time", () => {
    expect(() => openSqliteStore({ directory, leaseMs: Number.NaN })).toThrow(ConfigurationError);
  });

  it.each([
    { sizes: [200, 1200], ratio: 1.5 },
    { sizes: [60], ratio: 4 },
    { sizes: [520], ratio: 4 },
    { sizes: [4200], ratio: 4 },
  ])("takes under $ratio times the text for records of $sizes characters", async ({ sizes, ratio }) => {
    const store = open();
    const claim = await store.claim("s");
    const texts = Array.from({ length: 400 }, () => sizes.map((size) => "x".repeat(size))).flat();
    for (const text of texts) await claim.append({ records: [text], head: headOf("s") });
    await store.close();
    expect(statSync(file).size).toBeLessThan(texts.join("").length * ratio);
  });
});
