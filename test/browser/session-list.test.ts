import { expect, test } from "vitest";
import { button, link, sharedDesk, shows } from "./console-desk.js";

const ending = (slug: string, body: string) => ({
  [`workflows/${slug}/workflow.yaml`]: {
    states: { end: { type: "code", script: "scripts/end.js", triggers: { manual: {} } } },
  },
  [`workflows/${slug}/scripts/end.js`]: `export default async ({ tools }) => { ${body} };`,
});

const desk = sharedDesk({
  ...ending("refuse", `await tools.archmax_raise({ code: "out-of-policy", reason: "Too late." });`),
  ...ending("trip", `throw new Error("No such ledger.");`),
});

const rowOf = (page, id: string) => page.getByRole("row").filter({ has: link(page, id) });

test("the list is filtered and paged, and Back finds the page and the filters again", async () => {
  await desk.start("invoice", "due");
  for (let count = 0; count < 26; count++) await desk.start("count", `tally-${count}`, { message: "0" });
  const page = await desk.signIn("admin", "sessions");
  const rows = page.locator("tbody tr");
  await page.getByLabel("Workflow").selectOption("Counting");
  await expect.poll(() => rows.count()).toBe(25);
  await button(page, "Older").click();
  for (const goBack of [() => page.goBack(), () => link(page.locator("main"), "Sessions").click()]) {
    await link(page, "tally-0").click();
    await shows(page, "Waiting for input");
    await goBack();
    await shows(page, "Page 2");
    await expect.poll(() => rows.count()).toBe(1);
  }

  await page.getByLabel("Status").selectOption("Awaiting decision");
  await shows(page, "No session matches");
  await page.getByLabel("Workflow").selectOption("Invoices");
  await shows(rowOf(page, "due"), /Times out in 1 hr 5\d min/);
});

test("sessions that were cancelled, crashed, refused or rejected are told apart", async () => {
  await desk.claim("stopped");
  await desk.post("admin", "sessions/stopped/cancel");
  await desk.start("refuse", "refused");
  await desk.start("trip", "tripped");
  await desk.claim("crashed");
  desk.arrange("model-fails");
  await desk.post("dana", "sessions/crashed/decision", { to: "paid" });

  const page = await desk.signIn("admin", "sessions");
  await shows(rowOf(page, "stopped"), "Cancelled");
  await shows(rowOf(page, "crashed"), "Crashed");
  await shows(rowOf(page, "refused"), "Failed: out-of-policy");
  await shows(rowOf(page, "tripped"), "Rejected");
});
