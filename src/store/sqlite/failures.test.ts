import { expect, it } from "vitest";
import { explain } from "./failures.js";

it("names the remedy when the driver's install script was skipped", () => {
  const { message } = explain(new Error("Could not locate the bindings file. Tried:\n → build/a.node"), "in memory");
  expect(message).toMatch(/^[^\n]*is not built[^\n]*npm rebuild better-sqlite3`\.$/);
});
