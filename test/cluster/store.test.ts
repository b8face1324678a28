import { afterEach, describe, expect, it } from "vitest";
import { ConfigurationError } from "../../src/base/errors.js";
import { ClaimLostError, StoreFormatError } from "../../src/store/errors.js";
import { createPostgresStore } from "../../src/store/postgres/index.js";
import { careSuite } from "../support/care-suite.js";
import { blobOf, erase, eventually, headOf, save } from "../support/store-fixtures.js";
import { storeSuite } from "../support/store-suite.js";
import { postgresForThisFile } from "./cluster.js";
import { sql } from "./postgres.mjs";

const postgres = postgresForThisFile();

storeSuite("the PostgreSQL store", async () => {
  const url = await postgres.createDatabase();
  return () => createPostgresStore({ url });
});

careSuite(async () => createPostgresStore({ url: await postgres.createDatabase() }));

describe("on PostgreSQL alone", () => {
  const opened = [];
  function open(url, leaseMs) {
    opened.push(createPostgresStore({ url, leaseMs }));
    return opened.at(-1);
  }
  afterEach(() => Promise.all(opened.splice(0).map((store) => store.close())));

  it("creates the schema once when many start together", async () => {
    const url = await postgres.createDatabase();
    await Promise.all(Array.from({ length: 12 }, (_, index) => save(open(url), `s${index}`)));
    expect((await open(url).list({ limit: 20 })).heads).toHaveLength(12);
  });

  it("applies a later migration once when many start together", async () => {
    const url = await postgres.createDatabase();
    const first = "CREATE TABLE archmax.runs (number int);";
    await open(url).database.migrate("part", [first]);
    const both = [first, "INSERT INTO archmax.runs VALUES (2);"];
    await Promise.all(Array.from({ length: 6 }, () => open(url).database.migrate("part", both)));
    expect(await sql(url, "SELECT * FROM archmax.runs")).toEqual([{ number: 2 }]);
  });

  it("refuses a newer format, and a database that cannot hold every character", async () => {
    const url = await postgres.createDatabase();
    await save(open(url), "s");
    await sql(url, "INSERT INTO archmax.formats VALUES ('store', 99)");
    await expect(open(url).head("s")).rejects.toThrow(/format 99.*Upgrade/);
    const latin = await postgres.createDatabase("ENCODING 'LATIN1' TEMPLATE template0");
    await expect(open(latin).head("s")).rejects.toThrow(StoreFormatError);
  });

  it("names what is wrong with a URL, and never its password", async () => {
    const url = (await postgres.createDatabase()).replace("postgres@", "postgres:secret@");
    const error = await open(`${url}_absent`)
      .head("s")
      .catch((thrown) => thrown);
    expect(error.message).toMatch(/127\.0\.0\.1:\d+\/test_\d+_absent.*Create the database/);
    expect(error.message).not.toContain("secret");
    for (const bad of ["", "localhost", "mysql://a/b", "postgres://a:b/c"]) {
      expect(() => open(bad)).toThrow(ConfigurationError);
    }
  });

  it("fences a holder whose lock is gone, and counts its death until the session makes progress", async () => {
    const url = await postgres.createDatabase();
    const [stalled, next] = [open(url), open(url)];
    const old = await stalled.claim("s");
    await old.append({ records: [1], head: headOf("s", { status: "running" }) });
    expect(await next.deaths("s")).toBe(0);
    await stalled.owner.close();
    await expect.poll(() => next.deaths("s"), { timeout: 10_000 }).toBe(1);
    const claim = await next.claim("s");
    await expect(old.append({ records: ["late"] })).rejects.toThrow(ClaimLostError);
    await claim.append({ records: [2], progress: true, release: true });
    expect([await next.read("s"), claim.deaths, (await next.claim("s")).deaths]).toEqual([[1, 2], 1, 0]);
  });

  it("keeps a claim for longer than its lease", async () => {
    const url = await postgres.createDatabase();
    const claim = await open(url, 1000).claim("s");
    await expect(open(url).claim("s", { signal: AbortSignal.timeout(2500) })).rejects.toThrow(/timeout/);
    await claim.append({ records: [1], head: headOf("s") });
  });

  it("never drops a blob that another session is taking up", async () => {
    const url = await postgres.createDatabase();
    const blob = blobOf("shared");
    const churn = async (sessionId) => {
      const store = open(url);
      for (let round = 0; round < 25; round++) {
        await save(store, sessionId, { blobs: [blob] });
        expect(await store.readBlob(blob.hash)).toEqual(blob.bytes);
        await erase(store, sessionId);
      }
    };
    await Promise.all(["a", "b", "c"].map(churn));
    expect(await open(url).readBlob(blob.hash)).toBeUndefined();
  });

  it.each(["fast", "immediate"])("stores each append once across a %s restart of the server", async (mode) => {
    // A restart that outlasts the lease rightly ends the claims.
    const store = open(await postgres.createDatabase(), 60_000);
    const counts = Array.from({ length: 8 }, () => 0);
    let writing = true;
    const writers = counts.map(async (_, index) => {
      const claim = await store.claim(`s${index}`);
      while (writing) {
        await claim.append({ records: [counts[index]], head: headOf(`s${index}`) });
        counts[index]++;
      }
    });
    await eventually(() => Math.min(...counts)).toBeGreaterThan(5);
    await postgres.stop(mode);
    const before = Math.max(...counts);
    await postgres.start();
    await eventually(() => Math.min(...counts)).toBeGreaterThan(before + 5);
    writing = false;
    await Promise.all(writers);
    for (const [index, count] of counts.entries()) {
      expect(await store.read(`s${index}`)).toEqual(Array.from({ length: count }, (_, number) => number));
    }
  });
});
