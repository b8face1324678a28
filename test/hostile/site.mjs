// Two workers on one store and one workspace, with a payment system that fails in every way that one can.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { unreliable } from "../support/chance.mjs";
import { rootOf } from "./history.mjs";

const MISHAPS = ["declines", "throws after", "throws before", "killed after", "killed before", "cancelled"];

/** `archmax` is the package under attack. The site notes what its tools see in `site.ledger`, which its user replaces. */
export async function openSite(archmax, random, { entries, randomTerms, editedTerms, filesOf, callsOfModel }) {
  const { createRuntime, openSqliteStore, ModelError, NothingDoneError, StoreError } = archmax;
  const rootDir = mkdtempSync(join(tmpdir(), "archmax-hostile-"));
  const store = openSqliteStore({ memory: true });
  const written = new Map();
  let words = 0;
  const site = {
    archmax,
    random,
    /** The terms of each version of the workflows. */
    versions: [],
    isIdempotent: random.oneIn(4),
    now: Date.UTC(2030, 0, 1),
    prices: "The list of prices.",
    isCalm: false,
    ledger: undefined,
    /** Gives a word that has not been used before. */
    fresh: () => `w${words++}x`,
    edit,
    cancel,
    async close() {
      await Promise.all(site.workers.map(({ runtime }) => runtime.close()));
      await store.close();
      rmSync(rootDir, { recursive: true });
    },
  };

  function write(terms) {
    site.versions.push(terms);
    for (const [path, text] of Object.entries(filesOf(site.versions.length - 1, terms))) {
      const file = join(rootDir, "workflows", path);
      if (!written.has(path)) mkdirSync(dirname(file), { recursive: true });
      if (written.get(path) !== text) writeFileSync(file, text);
      written.set(path, text);
    }
  }

  function edit() {
    write(editedTerms(random, site.versions.at(-1)));
    site.ledger.add("edit", {});
  }

  async function cancel(runtime, sessionId) {
    const { ledger } = site;
    const askedAt = ledger.entries.length;
    const { exit } = await runtime.cancel(sessionId);
    if (exit?.code === "turn-cancelled") ledger.add("cancel", { sessionId, askedAt });
  }

  async function pay(worker, input, { sessionId, idempotencyKey, workspace, signal }) {
    const { ledger } = site;
    const mishap = random.below(5) < 2 ? random.pick(MISHAPS) : undefined;
    const isRepeat = site.isIdempotent && ledger.hasPaid(idempotencyKey);
    const paid = !isRepeat && mishap !== "declines" && !mishap?.endsWith("before");
    const call = ledger.add("call", { ...input, sessionId, idempotencyKey, paid, time: site.now, prices: site.prices });
    if (input.reads) call.claim = await workspace.readText(input.reads).catch(() => null);

    if (mishap === "declines") throw new NothingDoneError("The card was declined.");
    if (mishap?.startsWith("throws")) throw new Error("The line went dead.");
    if (mishap?.startsWith("killed")) worker.isDead = true;
    if (mishap === "cancelled" && !signal.aborted) {
      const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
      const cancelling = cancel(worker.runtime, rootOf(sessionId)).catch(() => {});
      ledger.unfinished.push(cancelling);
      await Promise.race([stopped, cancelling]);
    }
    return "paid";
  }

  const prices = {
    stat: async (path) => (path === "" ? { type: "folder" } : { type: "file", size: site.prices.length }),
    list: async () => [],
    read: async () => Buffer.from(site.prices),
    async write(_, bytes) {
      site.prices = Buffer.from(bytes).toString();
    },
    remove: async () => {},
  };

  async function answer(request) {
    if (random.oneIn(60)) throw new ModelError("refused", "The provider says no.");
    const isAsked = request.asker.purpose === "agent" || request.asker.purpose === "grader";
    const calls = isAsked ? callsOfModel(site, request).map(([name, args]) => ({ name, args })) : [];
    return { text: calls.length > 0 ? "" : "That is all.", calls };
  }

  async function openWorker(entry) {
    const worker = { isDead: false };
    const faultOf = () => (worker.isDead ? "before" : site.isCalm ? undefined : ["before", "after"][random.below(80)]);
    const tool = (handler, rest) => ({ description: "A tool.", inputSchema: { type: "object" }, handler, ...rest });
    const luck = () => ({
      carriesOn: random.oneIn(4),
      fails: random.oneIn(3),
      stamp: random.oneIn(6) ? site.fresh() : "",
    });
    worker.runtime = await createRuntime({
      env: {},
      clock: () => site.now++,
      model: { id: "hostile", sequential: true, answer },
      tools: {
        pay: tool((input, context) => pay(worker, input, context), { idempotent: site.isIdempotent }),
        luck: tool(luck, { readOnly: true }),
      },
      workspace: {
        rootDir,
        sessionStore: unreliable(store, StoreError, faultOf),
        mounts: { shared: { backend: prices, readOnly: false } },
      },
      onEvent(event) {
        if (event.type === "tool-blocked") site.ledger.add("blocked", event);
      },
    });
    worker.workflow = await worker.runtime.workflow(entry);
    for (const slug of worker.runtime.workflows()) await worker.runtime.workflow(slug);
    return worker;
  }

  write(randomTerms(random, site));
  const entry = random.pick(entries);
  site.workers = [await openWorker(entry), await openWorker(entry)];
  return site;
}
