import { readFileSync } from "node:fs";
import { unzipSync } from "fflate";
import { expect, test } from "vitest";
import { APPROVE, button, openDesk, shows } from "./console-desk.js";

test("the timeline shows calls, refusals, output and cost, beside the variables and their locks", async () => {
  const desk = await openDesk();
  await desk.claim("taxi");
  const page = await desk.signIn("admin", "sessions", { viewport: { width: 1280, height: 1400 } });
  await page.getByRole("link", { name: "taxi" }).click();

  await shows(page, "3,000 tokens");
  await shows(page, "$0.003");
  await shows(page, "recording 42 for kim@example.com");
  await button(page, /find_employee.*boss@example.com.*Blocked/).waitFor();
  expect(await page.locator(".refusal code").textContent()).toMatch(/^tool\./);
  await button(page, /find_employee.*kim@example.com/).click();
  await shows(page, '"team":"Design"');
  await button(page, "record, code, visited").waitFor();
  await button(page, "paid, agent · end").waitFor();

  await page.getByRole("tab", { name: "Timeline" }).press("ArrowRight");
  await page.getByRole("listitem").filter({ hasText: "amount" }).getByText("Locked").waitFor();
  await page.keyboard.press("ArrowRight");
  await shows(page, "Taxi: 42");
});

test("an open session survives a killed server, and repeats nothing", async () => {
  const desk = await openDesk();
  await desk.claim("taxi");
  const admin = await desk.signIn("admin", "sessions?id=taxi", { viewport: { width: 1280, height: 1600 } });
  const dana = await desk.signIn("dana");
  await shows(admin, "Your claim is waiting for approval.");
  await dana.getByLabel("Comment").fill("Typed before the restart.");

  await desk.kill();
  await shows(admin, "Reconnecting to the server");
  await button(dana, APPROVE).click();
  await shows(dana, "The server cannot be reached.");

  await desk.restart();
  await dana.getByText("Reconnecting").waitFor({ state: "detached" });
  await button(dana, APPROVE).click();
  await shows(admin, "dana chose paid Typed before the restart.");
  await shows(admin, "It has been paid.");
  await expect.poll(() => admin.getByText("Reconnecting").count()).toBe(0);
  expect(await admin.getByText("Taxi to the airport.").count()).toBe(1);
  expect(await button(admin, "pay").count()).toBe(1);
});

test("a message whose answer was lost is not repeated by sending it again", async () => {
  const desk = await openDesk();
  await desk.claim("taxi");
  const page = await desk.signIn("admin", "sessions?id=taxi");
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await page.getByLabel("Message").fill("Any news?");
  await button(page, "Send").click();
  await shows(page, "The message was not confirmed");
  await button(page, "Send").click();
  await expect.poll(() => page.getByLabel("Message").inputValue()).toBe("");

  await desk.post("dana", "sessions/taxi/decision", { to: "declined" });
  await shows(page, "It was declined.");
  expect(await page.getByText("Any news?").count()).toBe(1);
});

test("a session takes an event, forks, is cancelled and downloads as a case", async () => {
  const desk = await openDesk();
  await desk.post("admin", "workflows/count/triggers/manual", { sessionId: "tally", message: "1" });
  const page = await desk.signIn("admin", "sessions?id=tally");
  const dialog = page.getByRole("dialog");

  await button(page, "Deliver an event").click();
  await dialog.getByLabel("Event").fill("go_ahead");
  await dialog.getByLabel("Variables").fill("{ by: 1 }");
  await button(page, "Deliver").click();
  await shows(page, "This is not JSON");
  await dialog.getByLabel("Variables").fill('{ "by": 1 }');
  await button(page, "Deliver").click();
  await shows(page, "Received the event go_ahead");
  await shows(page, "All done.");

  await button(page, "Fork from step 1").click();
  await dialog.getByRole("button", { name: "Fork" }).click();
  await shows(page, "forked from tally");
  await shows(page, "Awaiting input");
  await button(page, "Cancel").click();
  await button(page, "Cancel the session").click();
  await shows(page, "Failed: turn-cancelled");

  await desk.claim("taxi", { attachment: { name: "scan.bin", base64: "AP8A/w==" } });
  await page.goto(`${desk.origin}/#/sessions?id=taxi`);
  await shows(page, "Awaiting decision");
  const saving = page.waitForEvent("download");
  await button(page, "Download as a case").click();
  const { "session-taxi.test.yaml": yaml, ...fixtures } = unzipSync(readFileSync(await (await saving).path()));
  expect(Object.values(fixtures).map((bytes) => [...bytes])).toEqual([[0, 255, 0, 255]]);
  expect(Buffer.from(yaml).toString()).toContain(Object.keys(fixtures)[0]);
});

test("the list is filtered and paged", async () => {
  const desk = await openDesk();
  const page = await desk.signIn("admin", "sessions");
  await shows(page, "No sessions yet");
  await desk.claim("taxi");
  for (let count = 0; count < 26; count++)
    await desk.post("admin", "workflows/count/triggers/manual", { message: "0" });

  const rows = page.locator("tbody tr");
  await page.reload();
  await expect.poll(() => rows.count()).toBe(25);
  await button(page, "Older").click();
  await expect.poll(() => rows.count()).toBe(2);
  await page.getByLabel("Status").selectOption("Awaiting decision");
  await expect.poll(() => rows.allTextContents()).toEqual([expect.stringContaining("taxi")]);
  await page.getByLabel("Workflow").selectOption("Counting");
  await shows(page, "No session matches");
});

test("a session of 2,000 steps opens at its end, draws only what is in view, and follows what comes", async () => {
  const desk = await openDesk();
  const { createRuntime } = await import("#dist/index.js");
  const runtime = await createRuntime({ workspace: { rootDir: desk.root } });
  await (await runtime.workflow("count")).send("long", { message: "1000" }, { recursionLimit: 10_000 });
  expect((await runtime.sessions.get("long"))?.steps).toBeGreaterThanOrEqual(2_000);
  await runtime.close();

  const page = await desk.signIn("admin", "sessions?id=long");
  await shows(page, "Entry 1000.");
  expect(await page.locator(".timeline-row").count()).toBeLessThan(100);
  await button(page, "count, agent, visited").click();
  await shows(page, "Entry 1.");
  await button(page, "Latest").click();
  await shows(page, "Entry 1000.");

  await desk.post("admin", "sessions/long/deliveries", { trigger: "go" });
  await shows(page, "All done.");
  const timeline = page.getByRole("region", { name: "Steps" });
  await expect
    .poll(() => timeline.evaluate((list) => list.scrollHeight - list.scrollTop - list.clientHeight))
    .toBeLessThan(2);
});
