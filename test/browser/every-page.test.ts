// Each page in light, dark and phone size. With SCREENSHOTS set to a folder, it also saves a picture of each there.
import axe from "axe-core";
import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import { APPROVE, button, link, PHONE, pdfOf, sharedDesk, shows, tab, visit } from "./console-desk.js";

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
  const table =
    "| Description | Warehouse | Reference | Subtotal |\n|-|-|-|-|\n| Airport taxi | Rotterdam | R-2291 | 42.50 |";
  await desk.start("invoice", `invoice-${look}`);
  await desk.start("refund", `refund-${look}`, { message: "The lamps arrived broken." });
  await desk.post("lee", `sessions/refund-${look}/decision`, { to: "approve" });
  await desk.claim(id, {
    attachment: { name: "statement-of-travel-expenses.md", content: `# Cabs\n- [x] paid\n\n${table}` },
  });
  const base64 = (await pdfOf("City Cabs", "Fare: 42.50")).toString("base64");
  await desk.claim(`pdf-${look}`, { attachment: { name: "fare.pdf", base64 } });
  const calm = { ...options, reducedMotion: "reduce" } as const;
  let page = await desk.newPage(calm);
  let count = 10;
  async function check(text: string) {
    await shows(page, text);
    await expect
      .poll(() => page.locator('.skeleton, :is(.choice, .dialog .button)[aria-disabled="true"]').count())
      .toBe(0);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${look}-${count++}.png` });
    expect.soft(await accessibilityProblems(page), text).toEqual([]);
    expect.soft(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth), text).toBe(0);
  }
  const open = (route: string, text: string) => visit(page, route).then(() => check(text));
  const press = (target: Locator, text: string) => target.click().then(() => check(text));

  await page.goto(desk.origin);
  await check("Access token");

  page = await desk.signIn("dana", "inbox", calm);
  await check("Times out");
  await open(`inbox?id=refund-${look}`, "approved by lee");
  await press(button(page, "Change the arguments"), "held to every rule");
  await open(`inbox?id=${id}`, "Warehouse");
  await open(`inbox?id=pdf-${look}`, "Page 1 of 2");
  await press(button(page, /^Enlarge/), "Drag to move.");
  await page.keyboard.press("Escape");
  desk.arrange("bank-fails");
  await press(button(page, APPROVE), "The session completed");

  page = await desk.signIn("admin", "inbox", calm);
  await check("Nothing to decide");
  await open("sessions", id);
  await press(button(page, "Erase a customer"), "Nothing is erased yet");
  await page.keyboard.press("Escape");
  desk.arrange("model-fails");
  await desk.post("dana", `sessions/invoice-${look}/decision`, { to: "paid" });
  desk.mend();
  await open("sessions?attention=true", "out of order");
  await press(button(page, "Retry in bulk"), "Retry the ticked sessions");
  await open(`sessions?id=invoice-${look}`, "Crashed");
  await open(`sessions?id=${id}`, "Waiting for a decision");
  await press(tab(page, "Variables"), "Locked");
  await press(button(page, "Fork"), "Last step to keep");
  await open(`sessions?id=pdf-${look}`, "is unknown");
  await press(button(page, "Settle"), "Did it take effect?");
  await open("sessions?id=missing", "Not found");
  await open("workflows", "Expense claims");
  await visit(page, "workflows?id=claim");
  await press(button(page, "Start a session"), "'amount'");
  await press(button(page, "record, code"), "Leads to");
  await press(tab(page, "Tools"), "Can be called by");
  await press(link(page, "Overview"), "Cache share");
  await open("workflows?id=ways&tab=triggers", "Next time");
  await press(tab(page, "Checks"), "Diagnostics");
});
