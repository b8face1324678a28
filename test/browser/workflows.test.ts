import { expect, test } from "vitest";
import { writeFiles } from "../support/workspace.js";
import { button, openDesk, shows } from "./console-desk.js";

/** What a screen reader says after a field's label. */
const descriptionOf = (field) =>
  field.evaluate((input) => document.getElementById(input.getAttribute("aria-describedby")).textContent);

test("the server's refusals are shown at their fields", async () => {
  const desk = await openDesk();
  const page = await desk.signIn("shop", "workflows?id=claim");
  await page.getByLabel("Employee").fill("kim@example.com");
  await page.getByLabel("Amount").fill("900");
  await button(page, "Start a session").click();

  await expect.poll(() => page.getByLabel("Amount").getAttribute("aria-invalid")).toBe("true");
  expect(await descriptionOf(page.getByLabel("Amount"))).toMatch(/'amount'.*500/);
  expect(await descriptionOf(page.getByLabel("Attachment"))).toContain("'attachment'");
  expect(await page.getByLabel("Employee").getAttribute("aria-invalid")).toBe("false");
  expect(await page.locator(":focus").inputValue()).toBe("900");
});

test("each type of input reaches the session as that type", async () => {
  const requires = [
    { name: "size", type: "string", enum: ["small", "large"] },
    { name: "copies", type: "integer" },
    { name: "urgent", type: "boolean" },
    { name: "day", type: "date" },
    { name: "moment", type: "date-time" },
    { name: "tags", type: "array" },
    { name: "extra", type: "object" },
  ];
  const states = { done: { instructions: "Say so.", triggers: { order: { requires } } } };
  const desk = await openDesk({ "workflows/print/workflow.yaml": { states } });
  const page = await desk.signIn("shop", "workflows?id=print", { timezoneId: "Asia/Tokyo" });
  await page.getByLabel("Size").selectOption("large");
  await page.getByLabel("Urgent").selectOption("No");
  const typed = { Copies: "0", Day: "2027-03-09", Moment: "2027-03-09T09:30", Tags: "a, b\n\nc", Extra: "{" };
  for (const [label, text] of Object.entries(typed)) await page.getByLabel(label).fill(text);
  await button(page, "Start a session").click();
  await expect.poll(() => descriptionOf(page.getByLabel("Extra"))).toContain("cannot be read");

  await page.getByLabel("Extra").fill('{ "bound": true }');
  await button(page, "Start a session").click();
  await page.getByRole("tab", { name: "Variables" }).click();
  const values = await page.getByRole("tabpanel").locator("pre").allTextContents();
  expect(values.map((text) => JSON.parse(text))).toEqual(
    expect.arrayContaining([
      "large",
      0,
      false,
      "2027-03-09",
      "2027-03-09T00:30:00.000Z",
      ["a, b", "c"],
      { bound: true },
    ]),
  );
});

test("a workflow shows a state's tools and guards, its guarantees, and the errors of an edit", async () => {
  const desk = await openDesk();
  const page = await desk.signIn("admin", "workflows?id=claim");
  await button(page, "intake, agent").press("Enter");
  await page.getByText("find_employee", { exact: true }).waitFor();
  await shows(page, "${{employee}}");

  await page.getByRole("tab", { name: "Checks" }).click();
  await shows(page, /pay.*after.*review/);
  writeFiles(desk.root, {
    "workflows/claim/workflow.yaml": "states:\n  intake:\n    transitions: [{ to: nowhere }]\n",
  });
  await shows(page, "Last good version");
  await shows(page, /workflow\.yaml:3:\d+/);
});
