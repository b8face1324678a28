import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { browser, button, shows } from "./console-desk.js";

test("the demo has a refund to approve, a session with verdicts and children, and a chat", async () => {
  const demo = spawn(process.execPath, ["scripts/demo.mjs", "--port", "0"], { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void demo.kill());
  const [link, chatLink] = (String(await once(demo.stdout, "data")).match(/http:\S+/g) ?? []).map(
    (url) => new URL(url),
  );
  const page = await browser.newPage({ viewport: { width: 1280, height: 1600 } });

  await page.goto(link.href);
  await shows(page, "Fountain pen");
  await button(page, /^Approve/).click();
  await shows(page, "Good news: we have paid 48");

  await page.goto(`${link.origin}/#/sessions?id=delay-notices`);
  await shows(page, "Verdict: on to draft-notices give each order's new date");
  await page.getByRole("link", { name: "delay-facts" }).first().click();
  await shows(page, "scripts/look-up.js");
  await page.getByRole("link", { name: "Parent session" }).click();
  await page.getByRole("tab", { name: "Children 2" }).waitFor();

  await page.goto(chatLink.href);
  await page.getByLabel("Message").fill("Where are my orders?");
  await button(page, "Send").click();
  await shows(page, "ORD-1001 (Fountain pen) is delivered.");

  demo.kill("SIGINT");
  expect(await once(demo, "exit")).toEqual([0, null]);
});
