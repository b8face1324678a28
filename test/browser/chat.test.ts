// The support example's chat page on a site of its own, beside the console of a real `archmax serve`.
import { once } from "node:events";
import { cpSync, renameSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { shopSite } from "../../examples/support/chat/shop.mjs";
import { archmax, workspace, writeFiles } from "../support/workspace.js";
import { browser, button, shows } from "./console-desk.js";

/** The example's config, with a model that stops before its last word while there is a file named `hold`. */
const config = (origin: string) => `
import { existsSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import example from "./example.config.mjs";
import { standInModel } from "./stand-in-model.mjs";

async function answer(request, { onText }) {
  const answer = await standInModel.answer(request, {});
  const words = answer.text.match(/\\S+\\s*/g) ?? [];
  for (const [index, word] of words.entries()) {
    while (index === words.length - 1 && existsSync(new URL("hold", import.meta.url))) await pause(20);
    onText?.(word);
  }
  return answer;
}

export default { ...example, modelFactory: () => ({ id: "held", answer }), users: { origins: ["${origin}"] } };`;

async function openShop() {
  const site = createServer().listen(0, "127.0.0.1");
  await once(site, "listening");
  onTestFinished(() => void site.close().closeAllConnections());
  const origin = `http://127.0.0.1:${site.address().port}`;

  const root = workspace();
  const filter = (path: string) => !["sessions", ".env"].includes(basename(path));
  cpSync(new URL("../../examples/support", import.meta.url), root, { recursive: true, filter });
  renameSync(join(root, "archmax.config.mjs"), join(root, "example.config.mjs"));
  writeFiles(root, { "archmax.config.mjs": config(origin) });
  const token = async (...args: string[]) => (await archmax(root, ["token", "create", ...args, "--json"])).json().token;
  const callerToken = await token("shop", "--role", "caller");
  const financeToken = await token("lee", "--role", "approver", "--group", "finance");

  let server = archmax(root, ["serve", "--port", "0", "--json"]);
  const started = () => vi.waitUntil(() => /http:[^"]+/.exec(server.output.stdout)?.[0], 20_000);
  const archmaxUrl = await started();
  site.on("request", await shopSite({ archmaxUrl, callerToken }));

  const context = await browser.newContext({ viewport: { width: 1280, height: 1000 } });
  context.setDefaultTimeout(30_000);
  onTestFinished(() => context.close());
  const [customer, finance] = [await context.newPage(), await context.newPage()];
  const faults: string[] = [];
  customer.on("pageerror", ({ message }) => faults.push(message));
  await customer.goto(origin);
  return {
    root,
    customer,
    finance,
    faults,
    consoleLink: `${archmaxUrl}/#token=${financeToken}`,
    hold: () => writeFiles(root, { hold: "" }),
    release: () => rmSync(join(root, "hold")),
    async kill() {
      server.child.kill("SIGKILL");
      await server;
    },
    async restart() {
      server = archmax(root, ["serve", "--port", new URL(archmaxUrl).port, "--json"]);
      await started();
    },
  };
}

test("a refund with a photo is confirmed, approved and answered, across a reload and a restart", async () => {
  const shop = await openShop();
  const { customer, finance } = shop;
  const count = (text: RegExp) => customer.getByRole("log").getByText(text).count();
  async function say(text: string) {
    await customer.getByLabel("Message").fill(text);
    await button(customer, "Send").click();
  }

  // A reload in mid-answer.
  shop.hold();
  await say("My pen arrived cracked. Can I have a refund?");
  await shows(customer, "Which order was");
  await customer.reload();
  await shows(customer, "My pen arrived cracked.");
  await shows(customer, "Writing…");
  shop.release();
  await shows(customer, "Which order was it?");
  expect(await count(/Which order/)).toBe(1);

  // A file that is not a photo is refused, and what was typed is kept.
  await customer
    .getByLabel("Photo")
    .setInputFiles({ name: "pen.png", mimeType: "image/png", buffer: Buffer.from("text") });
  await say("It was ORD-1001.");
  await customer.getByRole("status").getByText("pen.png").waitFor();
  expect(await customer.getByLabel("Message").inputValue()).toBe("It was ORD-1001.");

  const buffer = await customer.screenshot({ clip: { x: 320, y: 0, width: 200, height: 60 } });
  await customer.getByLabel("Photo").setInputFiles({ name: "pen.png", mimeType: "image/png", buffer });
  await button(customer, "Send").click();
  await shows(customer, "Refund €48 for ORD-1001");
  await customer.reload();
  const photo = customer.getByRole("img", { name: "pen.png" });
  await expect.poll(() => photo.evaluate((image) => image.naturalWidth)).toBe(200);
  await button(customer, "Confirm").click();
  await shows(customer, "A colleague is looking at this.");

  // From here on the page is not reloaded. The server dies while the answer to the approval is being written.
  await customer.evaluate("window.isSamePage = true");
  await finance.goto(shop.consoleLink);
  await shows(finance, "Refund €48 for ORD-1001");
  await shows(finance, "pen.png");
  shop.hold();
  await button(finance, /^Approve/).click();
  await shows(customer, "Good news");
  await shop.kill();
  await shows(customer, "Reconnecting…");
  shop.release();
  await shop.restart();
  await shows(customer, /Good news.* RF-\w+\.$/);
  expect([await count(/Good news/), await customer.evaluate("window.isSamePage"), shop.faults]).toEqual([1, true, []]);

  const id = await customer.evaluate("localStorage.chat");
  const { log } = (await archmax(shop.root, ["export", id])).json();
  expect(log.filter(({ type, text }) => type === "result" && text?.includes("receipt"))).toHaveLength(1);
});
