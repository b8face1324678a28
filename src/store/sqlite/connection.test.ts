import { expect, it } from "vitest";
import { checkDriver } from "./connection.js";

it("refuses only the driver that would crash this Node", () => {
  expect(() => checkDriver("20.19.0", () => "13.2.0")).toThrow("better-sqlite3@12");
  expect(() => checkDriver("20.19.0", () => "12.11.1")).not.toThrow();
  expect(() => checkDriver("22.12.0", () => "13.2.0")).not.toThrow();
});
