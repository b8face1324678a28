import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { APPROVE, button, openDesk, PHONE, shows } from "./console-desk.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("a session is started from the form, streams, is refused to the wrong people and approved by the right one", async () => {
  const desk = await openDesk();
  const admin = await desk.signIn("admin", "workflows");
  expect(admin.url()).not.toContain("token");
  await admin.getByRole("link", { name: "Expense claims" }).click();
  await admin.getByLabel("Employee").fill("kim@example.com");
  await admin.getByLabel("Amount").fill("42.5");
  await admin
    .getByLabel("Attachment")
    .setInputFiles({ name: "taxi.md", mimeType: "text/markdown", buffer: Buffer.from("# City Cabs\nFare: 42.50") });
  await admin.getByLabel("Message").fill("Taxi to the airport.");
  await admin.getByLabel("Session id").fill("claim 1/a?%");
  desk.holdModel();
  await button(admin, "Start a session").click();

  await shows(admin, "Running");
  await expect.poll(() => admin.locator('[aria-current="step"]').getAttribute("aria-label")).toMatch(/^intake/);
  desk.releaseModel();
  await shows(admin, "Let me look you up in the directory.");
  await shows(admin, "Awaiting decision");
  await expect.poll(() => admin.locator('[aria-current="step"]').getAttribute("aria-label")).toMatch(/^review/);

  desk.holdModel();
  await admin.getByLabel("Message").fill("Any news?");
  await admin.keyboard.press("Enter");
  await expect.poll(() => admin.locator(".draft").textContent()).toBe("Your claim is ");
  desk.releaseModel();
  await admin.locator(".draft").waitFor({ state: "detached" });

  await admin.getByRole("link", { name: "Review" }).click();
  await shows(admin, "Only dana or lee may decide it. You are signed in as admin.");
  expect(await button(admin, APPROVE).count()).toBe(0);
  const sam = await desk.signIn("sam");
  await shows(sam, "Nothing to decide");
  await sam.goto(admin.url());
  await shows(sam, "There is no session 'claim 1/a?%' that you may see.");
  for (const name of ["admin", "sam"] as const) {
    const { status } = await desk.post(name, `sessions/${encodeURIComponent("claim 1/a?%")}/decision`, { to: "paid" });
    expect(status).toBe(403);
  }

  await admin.goBack();
  const dana = await desk.signIn("dana");
  await dana.getByRole("heading", { name: "City Cabs" }).waitFor();
  await shows(dana, "kim@example.com");
  await shows(dana, "Taxi to the airport.");
  await dana.getByLabel("Comment").fill("Within the limit.");
  await button(dana, APPROVE).click();
  await shows(dana, "You decided this");

  await shows(admin, "dana chose paid Within the limit.");
  await shows(admin, "It has been paid.");
  await shows(admin, "Completed");
});

test("a decision that someone else has just made says so, and the next one does not take its place", async () => {
  const desk = await openDesk();
  await desk.claim("older");
  await desk.claim("newer");
  const lee = await desk.signIn("lee");
  await button(lee, APPROVE).waitFor();
  const items = lee.getByRole("navigation", { name: "Decisions" }).getByRole("link");
  expect(await items.allTextContents()).toEqual([expect.stringContaining("older"), expect.stringContaining("newer")]);

  await desk.post("dana", "sessions/older/decision", { to: "declined", comment: "No receipt." });
  await shows(lee, "dana has already decided this");
  await shows(lee, "Comment: No receipt.");
  await expect.poll(() => items.count()).toBe(1);
  expect(await button(lee, APPROVE).count()).toBe(0);

  await lee.getByRole("link", { name: "Next decision" }).click();
  await button(lee, APPROVE).waitFor();
  expect(lee.url()).toContain("id=newer");
});

test("a decision can be made on a phone with the keyboard alone", async () => {
  const desk = await openDesk();
  await desk.claim("photo", { attachment: { name: "receipt.png", base64: PIXEL } });
  const page = await desk.signIn("dana", undefined, PHONE);
  async function tabTo(target) {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(20);
      await page.keyboard.press("Tab");
    }
  }

  await tabTo(page.getByRole("link", { name: /Approve a claim/ }));
  await page.keyboard.press("Enter");
  await expect
    .poll(() => page.getByRole("img", { name: /receipt.png/ }).evaluate((image) => image.naturalWidth))
    .toBe(1);
  expect(await page.locator("main").evaluate((main) => main.scrollWidth)).toBeLessThanOrEqual(PHONE.viewport.width);
  await tabTo(page.getByLabel("Comment"));
  await page.keyboard.type("Too blurred.");
  await tabTo(button(page, "Reject Send it back."));
  await page.keyboard.press("Space");
  await shows(page, "You decided this");
  await shows(page, "It was declined.");
});

test("evidence that is too deeply nested to format is shown as it is, and can still be decided", async () => {
  const desk = await openDesk();
  const content = `${"*".repeat(9_000)}deep${"*".repeat(9_000)}`;
  await desk.claim("nested", { attachment: { name: "note.md", content } });
  const page = await desk.signIn("dana");
  await shows(page, "***deep***");
  await button(page, APPROVE).click();
  await shows(page, "You decided this");
});

test("markup in a message, a model's answer and an evidence file stays text", async () => {
  const desk = await openDesk();
  const tags = `<script>document.title = "ran"</script><img src="/marker.png"><b id="marker">bold</b>`;
  const markup = `${tags}\n\n![chart](${desk.origin}/marker.png) [click](javascript:void(0))`;
  await desk.claim("markup", { message: `Repeat: ${markup}`, attachment: { name: "note.md", content: markup } });
  await desk.claim("page", { attachment: { name: "page.html", content: tags } });

  const page = await desk.signIn("admin");
  const requested: string[] = [];
  page.on("request", (request) => requested.push(request.url()));
  for (const [route, copies] of [
    ["inbox?id=markup", 3],
    ["sessions?id=markup", 2],
    ["inbox?id=page", 1],
  ] as const) {
    await page.goto(`${desk.origin}/#/${route}`);
    await expect.poll(() => page.getByText(tags).count()).toBe(copies);
    expect(await page.locator('main :is(script, img, #marker, a[href^="javascript"])').count()).toBe(0);
  }
  expect(requested.filter((url) => url.includes("marker"))).toEqual([]);

  const saving = page.waitForEvent("download");
  await button(page, /Download .*page.html/).click();
  const saved = await saving;
  expect([saved.suggestedFilename(), readFileSync(await saved.path(), "utf8")]).toEqual(["page.html", tags]);
  const policy = (await page.reload())?.headers()["content-security-policy"];
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toContain("unsafe");
});
