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

test("sessions that were cancelled, crashed, refused or rejected need attention, and are told apart", async () => {
  await desk.claim("stopped");
  await desk.post("admin", "sessions/stopped/cancel");
  await desk.start("refuse", "refused");
  await desk.start("trip", "tripped");
  await desk.claim("crashed");
  desk.arrange("model-fails");
  await desk.post("dana", "sessions/crashed/decision", { to: "paid" });

  desk.mend();
  await desk.start("count", "healthy", { message: "0" });
  const page = await desk.signIn("admin");
  await link(page, /^Attention/).click();
  await shows(rowOf(page, "stopped"), "Cancelled by admin.");
  expect(await rowOf(page, "healthy").count()).toBe(0);
  await shows(rowOf(page, "crashed"), "The model is out of order.");
  await shows(rowOf(page, "crashed"), "Crashed");
  await shows(rowOf(page, "refused"), "Failed: out-of-policy");
  await shows(rowOf(page, "tripped"), "Rejected");
});

/** Leaves a session that crashed after it was approved. */
async function crash(id: string) {
  await desk.start("invoice", id);
  desk.arrange("model-fails");
  await desk.post("dana", `sessions/${id}/decision`, { to: "paid" });
  desk.mend();
}

const statusOf = async (id: string) => (await desk.get("admin", `sessions/${id}`)).status;

test("a failed session is retried by itself, and others in bulk", async () => {
  for (const id of ["alone", "bulk-1", "bulk-2", "spared"]) await crash(id);
  const page = await desk.signIn("admin", "sessions?id=alone");
  await button(page, "Retry").click();
  await shows(page, "It has been paid.");

  await link(page, /^Attention/).click();
  await page.getByLabel("Workflow").selectOption("Invoices");
  await button(page, "Retry in bulk").click();
  await page.getByRole("checkbox", { name: /^spared/ }).uncheck();
  await button(page, "Retry the ticked sessions").click();
  await shows(page, "Retrying 2 sessions");
  await expect
    .poll(() => Promise.all(["bulk-1", "bulk-2", "spared"].map(statusOf)))
    .toEqual(["completed", "completed", "failed"]);
});

test("a customer's sessions are found by a variable, listed, and then erased", async () => {
  for (const [id, customer] of [
    ["ada-1", "ada@example.com"],
    ["ada-2", "ada@example.com"],
    ["bo-1", "bo@example.com"],
  ]) {
    await desk.start("count", id, { message: "0", variables: { customer } });
  }
  const page = await desk.signIn("admin", "sessions");
  const found = () => page.locator("tbody .row-link").allTextContents();
  await page.getByLabel("Search").pressSequentially("ADA@exam");
  await expect.poll(found).toEqual(["ada-2", "ada-1"]);
  await link(page, "ada-1").click();
  await page.goBack();
  await expect.poll(() => page.getByLabel("Search").inputValue()).toBe("ADA@exam");

  const dialog = page.getByRole("dialog");
  await button(page, "Erase a customer").click();
  await dialog.getByLabel("Variable").fill("customer");
  await dialog.getByLabel("Value").fill("ada@example.org");
  await button(page, "Find their sessions").click();
  await shows(dialog, "No session that can be erased holds this value.");
  await dialog.getByLabel("Value").fill("ada@example.com");
  await button(page, "Find their sessions").click();
  await shows(dialog, "ada-2");
  expect(await statusOf("ada-1")).toBe("awaiting_input");

  await button(page, "Erase 2 sessions").click();
  await shows(dialog, "Erased 2 sessions");
  await button(page, "Close").click();
  await shows(page, "No session matches");
  expect(await Promise.all(["ada-1", "bo-1"].map(statusOf))).toEqual([undefined, "awaiting_input"]);
});
