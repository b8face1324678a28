import { expect, test } from "vitest";
import { archmax } from "../support/workspace.js";
import { button, link, sharedDesk, shows, tab } from "./console-desk.js";

const desk = sharedDesk();

test("signing in takes a valid token, and ends when it is revoked or the person signs out", async () => {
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

test("a link whose token is not valid signs nobody out", async () => {
  const page = await desk.signIn("lee", "sessions");
  for (const place of ["#token=amx_wrong", "?again#token=amx_wrong"]) {
    await page.goto(`${desk.origin}/${place}`);
    await shows(page, "That link did not sign you in");
    await button(page, "Close").click();
    await page.getByTitle("lee").waitFor();
    expect(page.url()).not.toContain("token");
  }
});

test("a viewer reads everything, and is offered nothing that changes it", async () => {
  await desk.claim("audited");
  const page = await desk.signIn("audit");
  await shows(page, "Taxi: 42");
  await shows(page, "This is not yours to decide");
  await link(page, "audited").click();
  await shows(page, "recording 42 for kim@example.com");
  expect(await page.locator("main :is(.page-header button, textarea)").allTextContents()).toEqual([
    "Download as a case",
  ]);
  await link(page, "claim").click();
  await tab(page, "Tools").waitFor();
  expect(await tab(page, "Start").count()).toBe(0);
});
