import { expect, test } from "vitest";
import { archmax } from "../support/workspace.js";
import { accessibilityProblems, button, openDesk, PHONE, shows } from "./console-desk.js";

test("signing in takes a valid token, and ends when it is revoked or the person signs out", async () => {
  const desk = await openDesk();
  const page = await desk.newPage();
  async function signIn(token: string) {
    await page.getByLabel("Access token").fill(token);
    await page.keyboard.press("Enter");
  }
  await page.goto(desk.origin);
  await signIn("amx_wrông…");
  await shows(page, "That token is not valid.");

  await signIn(` ${await desk.tokenOf("shop")} `);
  await shows(page, "No sessions yet");
  expect(await page.getByRole("link", { name: "Inbox" }).count()).toBe(0);
  await button(page, "Sign out").click();
  await page.reload();

  await signIn(await desk.tokenOf("dana"));
  await shows(page, "Nothing to decide");
  await archmax(desk.root, ["token", "revoke", "dana"]);
  await shows(page, "That token is not valid.");
});

test.each([
  ["light", { colorScheme: "light" }],
  ["dark", { colorScheme: "dark" }],
  ["phone", PHONE],
] as const)("axe finds nothing serious on any page: %s", async (_, options) => {
  const desk = await openDesk();
  await desk.claim("taxi", {
    attachment: { name: "taxi.md", content: "# Cabs\n- [x] paid\n\n| a | b |\n|-|-|\n| 1 | 2 |" },
  });
  const calm = { ...options, reducedMotion: "reduce" } as const;
  let page = await desk.newPage(calm);
  async function check(text: string) {
    await shows(page, text);
    expect(await accessibilityProblems(page), text).toEqual([]);
    expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth), text).toBe(0);
  }
  const visit = (route: string) => page.goto(`${desk.origin}/#/${route}`);

  await visit("");
  await check("Access token");
  page = await desk.signIn("dana", "inbox?id=taxi", calm);
  await check("Cabs");
  page = await desk.signIn("admin", "inbox", calm);
  await check("Nothing to decide");
  await visit("sessions");
  await check("taxi");
  await visit("sessions?id=taxi");
  await check("Waiting for a decision");
  await page.getByRole("tab", { name: "Variables" }).click();
  await check("Locked");
  await button(page, "Fork").click();
  await check("Last step to keep");
  await visit("sessions?id=missing");
  await check("Not found");
  await visit("workflows");
  await check("Expense claims");
  await visit("workflows?id=claim");
  await button(page, "Start a session").click();
  await check("'amount'");
  await button(page, "record, code").click();
  await check("Leads to");
});
