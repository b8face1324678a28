// Each page in light, dark and phone size. With SCREENSHOTS set to a folder, it also saves a picture of each there.
import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, PHONE, sharedDesk, shows, tab, visit } from "./console-desk.js";

const desk = sharedDesk();

/** The serious and critical findings of axe on the page as it stands. */
async function accessibilityProblems(page: Page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
}

test.each([
  ["light", { colorScheme: "light" }],
  ["dark", { colorScheme: "dark" }],
  ["phone", PHONE],
] as const)("axe finds nothing serious, and nothing overflows: %s", async (look, options) => {
  const id = `taxi-${look}`;
  await desk.claim(id, {
    attachment: { name: "taxi.md", content: "# Cabs\n- [x] paid\n\n| a | b |\n|-|-|\n| 1 | 2 |" },
  });
  const calm = { ...options, reducedMotion: "reduce" } as const;
  let page = await desk.newPage(calm);
  let count = 10;
  async function check(text: string) {
    await shows(page, text);
    await expect.poll(() => page.locator('.skeleton, .choice[aria-disabled="true"]').count()).toBe(0);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${look}-${count++}.png` });
    expect.soft(await accessibilityProblems(page), text).toEqual([]);
    expect.soft(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth), text).toBe(0);
  }

  await page.goto(desk.origin);
  await check("Access token");
  page = await desk.signIn("dana", `inbox?id=${id}`, calm);
  await check("Cabs");
  page = await desk.signIn("admin", "inbox", calm);
  await check("Nothing to decide");
  await visit(page, "sessions");
  await check(id);
  await visit(page, `sessions?id=${id}`);
  await check("Waiting for a decision");
  await tab(page, "Variables").click();
  await check("Locked");
  await button(page, "Fork").click();
  await check("Last step to keep");
  await visit(page, "sessions?id=missing");
  await check("Not found");
  await visit(page, "workflows");
  await check("Expense claims");
  await visit(page, "workflows?id=claim");
  await button(page, "Start a session").click();
  await check("'amount'");
  await button(page, "record, code").click();
  await check("Leads to");
});
