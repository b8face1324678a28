import fc from "fast-check";
import { expect, test } from "vitest";
import { modelRequest, toolSpec } from "../../test/support/model-request.js";
import { realName, wireName } from "./tool-aliases.js";

test("a portable name is sent as it is", () => {
  expect(wireName("archmax_workflow_enrich-order")).toBe("archmax_workflow_enrich-order");
});

test("every name gets a portable one that leads back to it, even beside a tool named like its alias", () => {
  const names = fc.oneof(fc.string({ maxLength: 100, size: "max" }), fc.string({ unit: "binary" }));
  const property = fc.property(names, (name) => {
    const offered = [wireName(name), name];
    const request = modelRequest({ tools: offered.map(toolSpec) });
    expect(wireName(name)).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
    expect(offered.map((real) => realName(wireName(real), request))).toEqual(offered);
  });
  fc.assert(property, { seed: 1 });
});
