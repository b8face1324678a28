import { expect, test } from "vitest";
import { browser, button, PHONE, pdfOf, sharedDesk, shows } from "./console-desk.js";

const desk = sharedDesk();

/** Opens the decision on a claim that has this file attached. */
async function openClaim(name: string, bytes: string | Buffer, options?: object) {
  await desk.claim(name, { attachment: { name, base64: Buffer.from(bytes).toString("base64") } });
  return desk.signIn("dana", `inbox?id=${name}`, options);
}

/** The share of an image's pixels that are dark. */
const inkIn = (image) => {
  const context = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
  context.drawImage(image, 0, 0);
  const { data } = context.getImageData(0, 0, image.naturalWidth, image.naturalHeight);
  return data.filter((value, index) => index % 4 === 0 && value < 100).length / (data.length / 4);
};

test("a PDF is drawn a page at a time, and can be read as text", async () => {
  const page = await openClaim("fare.pdf", await pdfOf("City Cabs", "Fare: 42.50"));
  await expect.poll(() => page.getByRole("img", { name: /fare.pdf, page 1/ }).evaluate(inkIn)).toBeGreaterThan(0.0002);
  await button(page, "Next page").click();
  await shows(page, "Page 2 of 2");
  await button(page, "Text").click();
  await shows(page, "Fare: 42.50");
});

test("a damaged PDF says so", async () => {
  await shows(await openClaim("torn.pdf", "%PDF-1.7 and no more"), "This PDF cannot be shown");
});

test("a scan can be enlarged", async () => {
  const source = await browser.newPage({ viewport: { width: 1600, height: 2200 } });
  const page = await openClaim("scan.png", await source.screenshot());
  await source.close();
  const small = await page.getByRole("img", { name: /scan.png/ }).boundingBox();
  await button(page, /^Enlarge/).click();
  const widthOf = async () => (await page.getByRole("dialog").getByRole("img").boundingBox()).width;
  await expect.poll(widthOf).toBeLessThan(1600);
  const large = await widthOf();
  expect(large).toBeGreaterThan(2 * small.width);
  await button(page, "Zoom in").click();
  await expect.poll(widthOf).toBeGreaterThan(large);
});

test.each([
  ["commas.csv", 'item,price\n"Desk, ""oak""",1249.50\n', "1249.50"],
  ["excel.CSV", '\uFEFFitem;price\r\n"Desk, ""oak""";1249,50\r\n\r\n', "1249,50"],
  ["unicode.tsv", Buffer.from('\uFEFFitem\tprice\r\n"Desk, ""oak"""\t1249.50\r\n', "utf16le"), "1249.50"],
])("%s has columns", async (name, bytes, price) => {
  const page = await openClaim(name, bytes);
  await expect
    .poll(() => page.locator(".file :is(th, td)").allTextContents())
    .toEqual(["item", "price", 'Desk, "oak"', price]);
});

test("the numbers in JSON are shown as they were written", async () => {
  const json =
    '{ "total": 1249.50, "order": 1234567890123456789, "lines": [{ "rate": 1.10e2, "note": "a \\"1.0\\"" }] }';
  const page = await openClaim("invoice.json", json);
  for (const text of ["1249.50", "1234567890123456789", "1.10e2", 'a "1.0"'])
    await page.getByText(text, { exact: true }).waitFor();
});

test("on a phone a wide table scrolls, and a long file name is whole", async () => {
  const words = ["Description", "Quantity", "Warehouse", "Reference", "Discount", "Subtotal"];
  const table = [words, words.map(() => "-"), words].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  const page = await openClaim("statement-of-travel-expenses-for-the-second-quarter-final.md", table, PHONE);
  const cell = await page.getByRole("cell", { name: "Description" }).boundingBox();
  expect(cell.height).toBeLessThan(40);
  expect(await page.locator("main").evaluate((main) => main.scrollWidth)).toBe(PHONE.viewport.width);
  const name = page.locator(".file-header .file-name").filter({ hasText: "final.md" });
  expect(await name.evaluate((code) => code.scrollWidth - code.clientWidth)).toBe(0);
});

test("a photo that the customer attached to a message is shown to whoever decides", async () => {
  const source = await browser.newPage({ viewport: { width: 60, height: 40 } });
  const attachments = [{ name: "crack.png", base64: (await source.screenshot()).toString("base64") }];
  await source.close();
  await desk.start("refund", "photo", { message: "It came like this.", attachments });
  const page = await desk.signIn("dana");
  await expect
    .poll(() => page.getByRole("img", { name: /crack.png/ }).evaluate((image) => image.naturalWidth))
    .toBe(60);
});
