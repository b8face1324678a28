// Workers that die and freeze, on any store.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { expect, it, onTestFinished } from "vitest";
import { limits } from "../../src/base/limits.js";
import { clusterOf, scripted, soon } from "../cluster/cluster.js";

/** Stops its own process once, just as the commit that lets a call begin has been stored. */
const FREEZE = `
import { createAgent, openPostgresStore, openSqliteStore } from "${pathToFileURL("dist/index.js")}";

const [rootDir, url, leaseMs] = [import.meta.dirname, process.env.ARCHMAX_DATABASE_URL, 1000];
const store = url ? await openPostgresStore({ url, leaseMs }) : openSqliteStore({ directory: rootDir + "/sessions", leaseMs });
const { claim } = store;
store.claim = async (...args) => {
  const held = await claim(...args);
  const append = held.append.bind(held);
  held.append = async (commit) => {
    const answer = await append(commit);
    if (commit.records.some(({ type }) => type === "begin")) process.kill(process.pid, "SIGSTOP");
    return answer;
  };
  return held;
};
const agent = await createAgent({ workspace: { rootDir, sessionStore: store } });
console.log(await agent.workflow.send("s", {}).catch((error) => error.name));
await agent.close();
await store.close();
`;

/** `newUrl` gives an empty database's URL, or "" for the embedded store. */
export function deathSuite(newUrl: () => string | Promise<string>) {
  it("fails a session that keeps killing its workers, while those beside it run all at once", {
    timeout: 150_000,
  }, async () => {
    const { root, fleet, fire, ledger, runtime } = await clusterOf(await newUrl(), {
      ...scripted("gated", `await tools.gate({}); await tools.effect({ what: "after" });`),
      ...scripted("poison", `await tools.effect({ what: "poison", ms: 300 }); await tools.crash({});`),
    });
    const neighbours = Array.from({ length: 100 }, (_, index) => `s${index}`);
    await Promise.all([...neighbours.map((id) => fire("gated", id)), fire("poison", "s5-poison")]);
    for (let deaths = 0; deaths < limits.turnTries; deaths++) {
      // It may die before it has said that it is ready.
      await fleet.worker().then(
        ({ exited }) => exited,
        () => {},
      );
    }
    const { pid } = await fleet.worker();
    await soon(() => ledger("gate").filter((entry) => entry.pid === pid)).toHaveLength(neighbours.length);
    writeFileSync(join(root, "open"), "");
    await soon(() => runtime.sessions.list({ statuses: ["running"] })).toEqual([]);
    const unfinished = await runtime.sessions.list({ workflow: "gated", attention: true });
    expect(unfinished.map(({ rejected, exit }) => rejected ?? exit)).toEqual([]);

    expect([ledger("crash").length, ledger("after").length]).toEqual([limits.turnTries, neighbours.length]);
    const verdict = `session 's5-poison' was given up after ${limits.turnTries} tries`;
    expect((await runtime.sessions.get("s5-poison")).exit.reason).toContain(verdict);
    expect(fleet.log()).toContain(verdict);
  });

  it("does not give up on a session that gets further each time that it is killed", { timeout: 150_000 }, async () => {
    const steps = `for (let step = 0; step < 99; step++) await tools.effect({ what: step, ms: 30 }).catch(() => {});`;
    const { fleet, fire, ledger, status } = await clusterOf(await newUrl(), scripted("long", steps));
    await fire("long", "s");
    for (let deaths = 0; deaths <= limits.turnTries; deaths++) {
      const { pid, signal, exited } = await fleet.worker();
      await soon(() => ledger().filter((entry) => entry.pid === pid).length).toBeGreaterThan(1);
      signal("SIGKILL");
      await exited;
    }
    await fleet.worker();
    await soon(() => status("s")).toBe("completed");
  });

  it("does not start a call after a freeze in which another has reported it as unknown", async () => {
    const files = { ...scripted("pay", `await tools.effect({ what: "pay" });`), "freeze.mjs": FREEZE };
    const { root, env, fleet, ledger, status, runtime } = await clusterOf(await newUrl(), files);
    const child = spawn(process.execPath, [join(root, "freeze.mjs")], { env, stdio: ["ignore", "pipe", "inherit"] });
    onTestFinished(() => void child.kill("SIGKILL"));
    const said = text(child.stdout);
    await soon(() => status("s")).toBe("running");
    await fleet.worker();
    await soon(async () => (await runtime.sessions.get("s")).attention).toEqual({ reason: "outcome-unknown" });
    child.kill("SIGCONT");
    expect([await said, ledger()]).toEqual(["ClaimLostError\n", []]);
  });
}
