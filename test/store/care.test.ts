import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { openSqliteStore } from "../../src/index.js";
import { careSuite } from "../support/care-suite.js";
import { code, flow, manual } from "../support/flow.js";
import { serveDesk } from "../support/served-desk.js";
import { archmax, workspace } from "../support/workspace.js";

careSuite(() => openSqliteStore({ directory: workspace() }));

/** The numbers of the passports that are anywhere in the store's folder. */
function passportsOnDisk(rootDir: string): number[] {
  const folder = join(rootDir, "sessions");
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));
  const text = files.map((file) => (statSync(file).isFile() ? readFileSync(file, "latin1") : "")).join();
  return [...new Set(Array.from(text.matchAll(/passport(\d+)x/gi), ([, number]) => Number(number)))].sort(
    (a, b) => a - b,
  );
}

const notes = async (count: number) => {
  const write =
    'await tools.write_file({ file_path: "scratchpad/a.txt", content: args.variables.passport.repeat(9) });';
  const made = await flow({ states: { a: code("a", manual) } }, { scripts: { a: write } });
  const numbers = Array.from({ length: count }, (_, number) => number);
  const start = (number: number) =>
    made.send(
      { message: `PASSPORT${number}X`, variables: { passport: `Passport${number}x`, group: number % 3 } },
      `s${number}`,
    );
  await Promise.all(numbers.map(start));
  return { ...made, numbers };
};

it("leaves no text of an erased, deleted or pruned session in the open store's folder", async () => {
  const { agent, rootDir, numbers } = await notes(300);
  expect(passportsOnDisk(rootDir)).toEqual(numbers);
  expect(await agent.sessions.erase({ variable: "group", value: 0, confirm: true })).not.toHaveProperty("remains");
  expect(passportsOnDisk(rootDir)).toEqual(numbers.filter((number) => number % 3 > 0));
  await agent.sessions.delete("s1");
  expect(passportsOnDisk(rootDir)).toEqual(numbers.filter((number) => number % 3 > 0 && number > 1));
  await agent.sessions.prune({ olderThan: 0 });
  expect(passportsOnDisk(rootDir)).toEqual([]);
});

it("has purged a long run of deletes by the time that the store is closed", async () => {
  const { agent, rootDir, numbers } = await notes(200);
  for (const number of numbers.slice(1)) await agent.sessions.delete(`s${number}`);
  await agent.close();
  expect(passportsOnDisk(rootDir)).toEqual([0]);
});

it("searches, lists what needs someone and erases from the command line", async () => {
  const { rootDir } = await notes(2);
  const run = async (...args: string[]) => (await archmax(rootDir, args)).stdout;
  expect(await run("sessions", "--search", "passport1")).toMatch(/^SESSION.*\ns1 .*\n$/);
  expect(await run("sessions", "--attention")).toBe("No sessions.\n");
  expect(await run("erase", "--variable", "passport=Passport1x")).toBe(
    "s1\nWould erase 1 session. Add --yes to do so.\n",
  );
  expect(await run("erase", "--variable", "passport=Passport1x", "--yes")).toBe("s1\nErased 1 session.\n");
  expect((await archmax(rootDir, ["erase", "--variable", "passport"])).code).toBe(2);
});

it("does the same over HTTP, within what each person may see", async () => {
  const { ask, refund, rootDir } = await serveDesk();
  await refund("r");
  const found = async (who: string, query: string) => (await ask(who, `GET /v1/sessions?${query}`)).body.sessions;
  expect([await found("app", "q=a-1"), await found("rival", "q=a-1")]).toMatchObject([[{ sessionId: "r" }], []]);
  expect(await found("root", "attention=true")).toEqual([]);
  await ask("app", "POST /v1/sessions/r/cancel");
  expect(await found("root", "attention=true")).toMatchObject([{ attention: { reason: "cancelled", by: "app" } }]);
  expect((await archmax(rootDir, ["sessions"])).stdout).toContain("failed (cancelled by app)");

  const erase = async (confirm?: boolean) =>
    (await ask("root", "POST /v1/erase", { variable: "order_id", value: "A-1", confirm })).body;
  expect(await erase()).toEqual({ erased: false, sessions: ["r"], kept: [] });
  expect(await erase(true)).toEqual({ erased: true, sessions: ["r"], kept: [] });
  expect((await ask("root", "GET /v1/sessions/r")).status).toBe(404);
});
