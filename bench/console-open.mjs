// How long the console takes to open a session of 2,000 steps: from a cold load of its address until the last message
// and the graph have been painted. Run `npm run build` first.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createServer, listen } from "archmax-runtime/server";
import { launchChromium } from "../test/browser/chromium.mjs";

const CALLS = 1_000;
const RUNS = 9;

const rootDir = mkdtempSync(join(tmpdir(), "archmax-bench-"));
cpSync(new URL("../test/browser/claims", import.meta.url), rootDir, { recursive: true });
const server = await createServer({ workspace: { rootDir } });
const workflow = await server.runtime.workflow("count");
await workflow.send("long", { message: String(CALLS) }, { recursionLimit: 10 * CALLS });
const { steps } = await server.runtime.sessions.get("long");
const token = await server.tokens.create("admin", "admin");
const listener = await listen(server, { port: 0 });
const browser = await launchChromium();

/** Runs in the page. Its clock starts with the navigation. */
function timeUntilPainted(text) {
  window.painted = new Promise((resolve) => {
    (function look() {
      const drawn = document.querySelector(".graph") && document.querySelector(".timeline")?.textContent.includes(text);
      requestAnimationFrame(drawn ? () => resolve(performance.now()) : look);
    })();
  });
}

const times = [];
for (let run = 0; run < RUNS; run++) {
  const origins = [{ origin: listener.url, localStorage: [{ name: "archmax.token", value: token }] }];
  const page = await browser.newPage({ storageState: { cookies: [], origins } });
  await page.addInitScript(timeUntilPainted, `Entry ${CALLS}.`);
  await page.goto(`${listener.url}/#/sessions?id=long`);
  times.push(Math.round(await page.evaluate("painted")));
  await page.close();
}
times.sort((left, right) => left - right);
console.log(
  `A session of ${steps} steps opens in ${times[RUNS >> 1]} ms (median of ${RUNS}; ${times[0]} to ${times.at(-1)}).`,
);

await browser.close();
await listener.close();
rmSync(rootDir, { recursive: true, force: true });
