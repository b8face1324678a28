import { expect, test } from "vitest";
import { button, descriptionOf, link, sharedDesk, shows, visit } from "./console-desk.js";

const confirmed = (confirm: unknown) => ({
  rules: [{ tool: "refund", confirm }],
  states: { refund: { instructions: "Refund it.", triggers: { manual: {} }, tools: { allow: ["refund"] } } },
});

const desk = sharedDesk({
  "workflows/hurried/workflow.yaml": confirmed({ by: ["dana"], timeout: "1s" }),
  "workflows/own/workflow.yaml": confirmed("user"),
});

const APPROVE = "Approve Run this call.";
const request = { message: "The lamps arrived broken." };
const toneOf = (page) => page.locator(".decision-footer .notice").getAttribute("data-tone");

async function changeAmount(page, amount: string) {
  await page.getByRole("dialog").getByLabel("Amount").fill(amount);
  await button(page, "Approve with these arguments").click();
}

test("a call is shown first, with its summary and arguments, and each approver sees who else has approved", async () => {
  await desk.start("refund", "lamps", request);
  const [dana, lee] = [await desk.signIn("dana"), await desk.signIn("lee")];
  await shows(dana.locator(".decision-content > header + *"), "Refund 120.5 euros on order A-1.");
  await dana.getByRole("cell", { name: "Desk lamp" }).waitFor();
  await button(dana, APPROVE).click();
  await shows(dana, "It runs after 1 more approval.");

  await shows(lee, "1 of 2: approved by dana");
  await button(lee, APPROVE).click();
  await shows(lee, "The shop says: refunded 120.5 for Desk lamp");
  await expect.poll(() => toneOf(lee)).toBe("green");
  await shows(dana, "lee has already decided this");
});

test("staff change an argument, and the next approver is asked about the changed call", async () => {
  await desk.start("refund", "changed", request);
  const [dana, lee] = [await desk.signIn("dana"), await desk.signIn("lee")];
  await shows(lee, "Refund 120.5 euros");
  await dana.getByLabel("Comment").fill("Without the postage.");
  await button(dana, "Change the arguments").click();
  await changeAmount(dana, "1,250");
  await expect.poll(() => descriptionOf(dana.getByLabel("Amount"))).toContain("either of two numbers");
  await changeAmount(dana, "99,50");

  await shows(lee, "Refund 99.5 euros on order A-1.");
  await shows(lee, "Comment: Without the postage.");
  await button(lee, APPROVE).click();
  await shows(lee, "The shop says: refunded 99.5 for Desk lamp");
});

test("a change that a rule refuses says so, and a rejection is no failure", async () => {
  for (const id of ["greedy", "declined"]) await desk.start("refund", id, request);
  const page = await desk.signIn("dana");
  await button(page, "Change the arguments").click();
  await changeAmount(page, "900");
  await shows(page, "refund was blocked. That is more than was paid.");
  expect(await toneOf(page)).toBe("red");

  await link(page, "Next decision").click();
  await button(page, /^Reject/).click();
  await shows(page, "You chose “Reject”");
  await expect.poll(() => toneOf(page)).toBe("green");
});

test("a confirmation that expired says so, and a customer's own is never for staff", async () => {
  await desk.start("hurried", "late", request);
  await desk.post("shop", "workflows/own/triggers/manual", { sessionId: "theirs", ...request });
  const page = await desk.signIn("admin", "inbox?id=late");
  await shows(page, "Nobody decided in time");
  await visit(page, "inbox?id=theirs");
  await shows(page, "Only the customer may decide it.");
  await desk.post("shop", "sessions/theirs/messages", { message: "No, wait." });
  await visit(page, "sessions?id=theirs");
  await shows(page, "Withdrawn: refund");
});
