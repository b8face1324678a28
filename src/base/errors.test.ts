import fc from "fast-check";
import { expect, test } from "vitest";
import { ConfigurationError, messageOf } from "./errors.js";

const NO_REASON = "It failed, and gave no reason that can be read.";
const fail = () => {
  throw new Error("not this");
};
const circular = { code: "declined", amount: 10n };
Object.assign(circular, { self: circular });
const ownCause = new Error("again");
ownCause.cause = ownCause;
const revoked = Proxy.revocable({}, {});
revoked.revoke();

test.each([
  ["an error", new Error("declined"), "declined"],
  ["text", "declined", "declined"],
  ["an object with a message", { message: "declined", status: 402 }, "declined"],
  ["an object with none", { error: { code: "declined" } }, '{"error":{"code":"declined"}}'],
  ["a cause", new Error("fetch failed", { cause: new Error("refused") }), "fetch failed: refused"],
  ["a cause that is quoted already", new Error("a: b", { cause: new Error("b") }), "a: b"],
  ["an AggregateError", new AggregateError([new Error("v4"), new Error("v6"), "v6"]), "v4; v6"],
  ["one of ours", new ConfigurationError("Set it.", { cause: new Error("inner") }), "Set it."],
  ["an error with a code alone", Object.assign(new Error(), { message: undefined, code: "E1" }), 'Error {"code":"E1"}'],
  ["a response", new Response("", { status: 503, statusText: "Busy" }), "HTTP 503 Busy"],
  ["a circular object", circular, '{"code":"declined","amount":"10"}'],
  ["an error that is its own cause", ownCause, "again"],
  ["a symbol", Symbol("declined"), "Symbol(declined)"],
  ["a URL's password", new Error("no https://ann:p@ss@h/x?password=s&a=1"), "no https://ann:***@h/x?password=***&a=1"],
  ["a getter that throws", Object.defineProperty({ code: 7 }, "message", { get: fail }), '{"code":7}'],
  ["an object with no prototype", Object.create(null), NO_REASON],
  ["undefined", undefined, NO_REASON],
])("the reason in %s", (_, thrown, reason) => {
  expect(messageOf(thrown)).toBe(reason);
});

test("anything that is thrown has a reason", () => {
  expect(messageOf(revoked.proxy)).toBe(NO_REASON);
  const anything = fc.anything({ withBigInt: true, withMap: true, withSet: true, withNullPrototype: true });
  const thrown = fc.oneof(anything, fc.record({ message: anything, cause: anything, errors: anything }));
  fc.assert(
    fc.property(thrown, (value) => messageOf(value).length > 0),
    { seed: 16 },
  );
});
