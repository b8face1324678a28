import { expect, test } from "vitest";
import { button, descriptionOf, link, sharedDesk, shows } from "./console-desk.js";

const asking = (...requires: object[]) => ({
  states: { done: { instructions: "Say so.", triggers: { order: { requires } } } },
});

const desk = sharedDesk({
  "workflows/print/workflow.yaml": asking(
    { name: "size", type: "string", enum: ["small", "large"] },
    { name: "copies", type: "integer" },
    { name: "urgent", type: "boolean" },
    { name: "day", type: "date" },
    { name: "moment", type: "date-time" },
    { name: "tags", type: "array" },
    { name: "extra", type: "object" },
    { name: "remark", type: "string" },
  ),
  "workflows/price/workflow.yaml": asking({ name: "price", type: "number" }),
  "workflows/tip/workflow.yaml": {
    states: {
      done: {
        instructions: "Say so.",
        triggers: {
          order: {
            accepts: [
              { name: "tip", type: "number" },
              { name: "note", type: "string" },
            ],
          },
        },
      },
    },
  },
  "workflows/book/workflow.yaml": asking({ name: "moment", type: "date-time" }),
});

/** Starts the session, and gives its variables as they were stored. */
async function started(page) {
  await button(page, "Start a session").click();
  await page.waitForURL(/#\/sessions/);
  const { variables } = await desk.get("admin", `sessions/${page.url().split("id=")[1]}`);
  return Object.fromEntries(Object.entries(variables).map(([name, { value }]) => [name, value]));
}

async function refuses(page, label: string, message: string | RegExp) {
  await button(page, "Start a session").click();
  await expect.poll(() => descriptionOf(page.getByLabel(label))).toMatch(message);
}

test("the server's refusals are shown at their fields", async () => {
  const page = await desk.signIn("shop", "workflows?id=claim");
  await page.getByLabel("Employee").fill("kim@example.com");
  await page.getByLabel("Amount").fill("900");
  await refuses(page, "Amount", /'amount'.*500/);
  expect(await descriptionOf(page.getByLabel("Attachment"))).toContain("'attachment'");
  expect(await page.getByLabel("Employee").getAttribute("aria-invalid")).toBe("false");
  expect(await page.locator(":focus").inputValue()).toBe("900");
});

test("every mistake is shown at once, and each type of input then reaches the session as that type", async () => {
  const page = await desk.signIn("shop", "workflows?id=print", { timezoneId: "Asia/Tokyo" });
  const fill = async (typed: object) => {
    for (const [label, text] of Object.entries(typed)) await page.getByLabel(label).fill(text);
  };
  await page.getByLabel("Size").selectOption("large");
  await page.getByLabel("Day").pressSequentially("03");
  await fill({ Copies: "1.5", Moment: "2027-03-09T09:30", Tags: "a, b\n\nc", Extra: "{" });
  await refuses(page, "Extra", "This is not JSON");
  const mistakes = { Day: "incomplete", Copies: "must be an integer", Urgent: "missing", Remark: "missing" };
  for (const [label, message] of Object.entries(mistakes)) {
    expect(await descriptionOf(page.getByLabel(label))).toContain(message);
  }

  await fill({ Copies: "0", Day: "2027-03-09", Extra: '{ "bound": true }' });
  await page.getByLabel("Urgent").selectOption("No");
  await page.getByLabel("Send it as empty text").check();
  expect(await started(page)).toMatchObject({
    size: "large",
    copies: 0,
    urgent: false,
    day: "2027-03-09",
    moment: "2027-03-09T00:30:00.000Z",
    tags: ["a, b", "c"],
    extra: { bound: true },
    remark: "",
  });
});

test.each([
  ["en-US", "1,250", "12,50", 12.5],
  ["de-DE", "1.250", "1.249,50", 1249.5],
])("in %s a number is taken as meant, or questioned", async (locale, doubtful, typed, meant) => {
  const page = await desk.signIn("shop", "workflows?id=price", { locale });
  await page.getByLabel("Price").fill("1234567890123456789");
  await refuses(page, "Price", "would be rounded");
  await page.getByLabel("Price").fill(doubtful);
  await refuses(page, "Price", "could be either of two numbers");
  await page.getByLabel("Price").clear();
  await page.getByLabel("Price").pressSequentially(typed);
  expect(await started(page)).toMatchObject({ price: meant });
});

test("a time that the zone skips or repeats is questioned, and can be given in UTC", async () => {
  const page = await desk.signIn("shop", "workflows?id=book", { timezoneId: "Europe/Berlin" });
  await page.getByLabel("Moment").fill("2027-03-28T02:30");
  await refuses(page, "Moment", "There is no such time");
  await page.getByLabel("Moment").fill("2027-10-31T02:30");
  await refuses(page, "Moment", "comes twice");
  await page.getByLabel("Time zone").selectOption("UTC");
  expect(await started(page)).toMatchObject({ moment: "2027-10-31T02:30:00.000Z" });
});

test("a form keeps its text and its file while its writer looks elsewhere, and is empty once sent", async () => {
  const page = await desk.signIn("admin", "workflows?id=claim");
  await page.getByLabel("Employee").fill("kim@example.com");
  await page.getByLabel("Amount").fill("42");
  await page
    .getByLabel("Attachment")
    .setInputFiles({ name: "taxi.txt", mimeType: "text/plain", buffer: Buffer.from("42") });
  await button(page, "record, code").click();
  await link(page, "Inbox").click();
  await shows(page, "Nothing to decide");
  await page.goBack();
  await page.getByRole("tab", { name: "Start" }).click();
  expect(await started(page)).toMatchObject({ amount: 42, attachment: expect.stringContaining("taxi.txt") });

  await page.goBack();
  expect(await page.getByLabel("Amount").inputValue()).toBe("");
});

test("an optional input is sent only if it is filled in", async () => {
  const page = await desk.signIn("shop", "workflows?id=tip");
  await page.getByLabel("Tip optional").fill("2,5");
  expect(await started(page)).toEqual({ tip: 2.5, trigger: "order" });
});
