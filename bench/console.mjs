// How long the console takes to open a session of 2,000 steps, and to find one session among many.
// `node bench/console.mjs [sessions]`, after `npm run build`. It exits 1 if a median misses its target.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createServer, listen } from "archmax-runtime/server";
import { launchChromium } from "../test/browser/chromium.mjs";
import { writeFiles } from "./files.mjs";

const SESSIONS = Number(process.argv[2] ?? 100_000);
const CALLS = 1_000;
const RUNS = 9;
const AT_ONCE = 100;
const TARGETS_MS = { open: 500, search: 200 };

const rootDir = mkdtempSync(join(tmpdir(), "archmax-bench-"));
cpSync(new URL("../test/browser/claims", import.meta.url), rootDir, { recursive: true });
writeFiles(rootDir, {
  "workflows/ticket/workflow.yaml": "states: { done: { instructions: Answer., triggers: { manual: {} } } }",
});
const server = await createServer({ workspace: { rootDir } });
const { runtime } = server;

const tickets = await runtime.workflow("ticket");
let made = 0;
async function makeTickets() {
  while (made < SESSIONS) {
    const number = made++;
    const variables = { customer: `customer${number}@example.com` };
    await tickets.send(`ticket-${number}`, { message: "Where is my order?", variables });
  }
}
await Promise.all(Array.from({ length: AT_ONCE }, makeTickets));
await (await runtime.workflow("count")).send("long", { message: String(CALLS) }, { recursionLimit: 10 * CALLS });
const { steps } = await runtime.sessions.get("long");

const token = await server.tokens.create("admin", "admin");
const listener = await listen(server, { port: 0 });
const browser = await launchChromium();

/** Runs in the page. `painted` gives the time of the frame after which the element holds the text. */
function addClock() {
  window.painted = (selector, text) =>
    new Promise((resolve) => {
      (function look() {
        const drawn = document.querySelector(selector)?.textContent.includes(text);
        requestAnimationFrame(drawn ? () => resolve(performance.now()) : look);
      })();
    });
}

/** Each run has a new browser context, with nothing cached. */
async function measure(title, targetMs, time) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    const origins = [{ origin: listener.url, localStorage: [{ name: "archmax.token", value: token }] }];
    const page = await browser.newPage({ storageState: { cookies: [], origins } });
    await page.addInitScript(addClock);
    times.push(Math.round(await time(page, run)));
    await page.close();
  }
  times.sort((left, right) => left - right);
  const median = times[RUNS >> 1];
  console.log(`${title}: ${median} ms (median of ${RUNS}; ${times[0]} to ${times.at(-1)}; target ${targetMs}).`);
  if (median >= targetMs) process.exitCode = 1;
}

/** From Enter until the first row is the expected session. */
async function search(page, words, expected) {
  await page.goto(`${listener.url}/#/sessions`);
  await page.getByRole("link", { name: "long" }).waitFor();
  return page.getByLabel("Search").evaluate(
    async (box, [words, expected]) => {
      const start = performance.now();
      box.value = words;
      box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
      return (await window.painted("tbody tr", expected)) - start;
    },
    [words, expected],
  );
}

// From the start of the navigation until the last message and the graph have been painted.
await measure(`Opening a session of ${steps} steps`, TARGETS_MS.open, async (page) => {
  await page.addInitScript((text) => {
    window.opened = Promise.all([window.painted(".timeline", text), window.painted(".graph", "count")]);
  }, `Entry ${CALLS}.`);
  await page.goto(`${listener.url}/#/sessions?id=long`);
  return Math.max(...(await page.evaluate("opened")));
});
await measure(`Finding one customer among ${SESSIONS} sessions`, TARGETS_MS.search, (page, run) => {
  const number = Math.floor((SESSIONS * (run + 1)) / (RUNS + 1));
  return search(page, `customer${number}@example.com`, `ticket-${number}`);
});
await measure("Searching for a word that they all have", TARGETS_MS.search, (page) =>
  search(page, "example", "ticket-"),
);

await browser.close();
await listener.close();
rmSync(rootDir, { recursive: true, force: true });
