// The faults that befall running workers. Each gives its findings, and figures that show how hard it struck.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startProxy } from "../cluster/proxy.mjs";
import { noFindings } from "../support/payout-audit.mjs";
import { Site } from "./site.mjs";

const WORKERS = 4;
const CHARGES_PER_SESSION = 13;
const RESERVATIONS_PER_SESSION = 2;
const SHORT_LEASE_MS = 500;

const between = (random, least, most) => least + Math.floor(random() * (most - least + 1));

function figuresOf(sites) {
  const count = (isCounted) => sites.reduce((total, site) => total + site.count(isCounted), 0);
  const sessions = sites.reduce((total, site) => total + site.sessionIds.length, 0);
  const charges = count(({ tool }) => tool === "charge");
  return {
    sessions,
    commits: count(({ type }) => type === "commit"),
    charges,
    "calls cut off": count(({ type }) => type === "before-effect") - count(({ type }) => type === "after-effect"),
    "charges never started": sessions * CHARGES_PER_SESSION - charges,
    "idempotent repeats": count(({ tool }) => tool === "reserve") - sessions * RESERVATIONS_PER_SESSION,
  };
}

/** Each kill follows a seeded number of the worker's ledger entries, and a seeded pause. */
export async function kills({ location, random, times }) {
  const site = new Site(location, random);
  const moments = Array.from({ length: times }, () => ({
    entries: between(random, 1, 120),
    pauseMs: between(random, 0, 4),
  }));
  const slot = async () => {
    for (let moment = moments.pop(); moment; moment = moments.pop()) {
      const worker = site.startWorker();
      await worker.passes(moment.entries);
      if (moment.pauseMs > 0) await sleep(moment.pauseMs);
      await worker.kill();
    }
  };
  await Promise.all(Array.from({ length: WORKERS }, slot));
  return { findings: await site.audit(), figures: figuresOf([site]) };
}

/** Freezes one worker after another for longer than its lease, while the rest carry on. */
export async function stalls({ location, random, times }) {
  const site = new Site(location, random);
  const workers = Array.from({ length: WORKERS - 1 }, () => site.startWorker({ leaseMs: SHORT_LEASE_MS }));
  for (let stall = 0; stall < times; stall++) {
    const worker = workers[stall % workers.length];
    await worker.passes(between(random, 1, 60));
    worker.signal("SIGSTOP");
    await sleep(between(random, 1200, 1600));
    worker.signal("SIGCONT");
  }
  await Promise.all(workers.map((worker) => worker.passes(20).then(worker.kill)));
  const findings = await site.audit({ expected: ["ClaimLostError"], stalls: true });
  const fenced = site.count(({ name }) => name === "ClaimLostError");
  return { findings, figures: { ...figuresOf([site]), "turns fenced off": fenced } };
}

/** Drops all traffic between one worker after another and the database, for less than its lease or for longer. */
export async function partitions({ location, random, times }) {
  const site = new Site(location, random);
  const proxies = await Promise.all(Array.from({ length: WORKERS - 1 }, () => startProxy(location)));
  const workers = proxies.map(({ url }) => site.startWorker({ leaseMs: 2 * SHORT_LEASE_MS, location: url }));
  for (let cut = 0; cut < times; cut++) {
    const index = cut % workers.length;
    await workers[index].passes(between(random, 1, 60));
    proxies[index].cut();
    await sleep(between(random, 200, 3000));
    proxies[index].heal();
  }
  await Promise.all(workers.map((worker) => worker.passes(20).then(worker.kill)));
  for (const proxy of proxies) proxy.close();
  const findings = await site.audit({ expected: ["ClaimLostError", "StoreError"], stalls: true });
  const fenced = site.count(({ name }) => name === "ClaimLostError");
  return { findings, figures: { ...figuresOf([site]), "turns fenced off": fenced } };
}

/** Lets a worker run into a seeded limit on the size of its files, and struggle on for a while. */
export async function fullDisks({ directory, random, times }) {
  const findings = noFindings();
  const sites = Array.from({ length: times }, (_, round) => new Site(join(directory, String(round)), random));
  for (const site of sites) {
    const worker = site.startWorker({ fileBlocks: between(random, 40, 900) });
    let errors = 0;
    await worker.until(({ type }) => type === "error" && ++errors === 4);
    await worker.kill();
    const found = await site.audit({ expected: ["StoreError"] });
    for (const kind of Object.keys(findings)) findings[kind].push(...found[kind]);
  }
  return { findings, figures: figuresOf(sites) };
}
