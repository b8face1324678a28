import { expect, test } from "vitest";
import { locationOf } from "./failures.js";

test.each(["12/secret", "/secret=", "12#secret", "12?secret", "a@secret/b", "se/cret"])(
  "a URL that the password %s splits is refused, without quoting it",
  (password) => {
    expect(() => locationOf(`postgres://app:${password}@127.0.0.1/shop`)).toThrow(/^The database URL is malformed/);
  },
);

test.each([
  "postgres://app:se%2Fcret@127.0.0.1:5433/shop",
  "postgres://app:se@cret@127.0.0.1:5433/shop",
  "postgresql://127.0.0.1:5433/shop?user=app@shop&password=se/cr@t",
])("the location of %s has no password", (url) => {
  expect(locationOf(url)).toBe("at 127.0.0.1:5433/shop");
});
