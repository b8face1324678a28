import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

/** The names of the properties, at any depth, for which an editor would have nothing to say. */
function undescribed(schema): string[] {
  if (typeof schema !== "object" || schema === null) return [];
  const own = Object.keys(schema.properties ?? {}).filter((name) => !schema.properties[name].description);
  return [...own, ...Object.values(schema).flatMap(undescribed)];
}

test.each(["workflow", "case"])("the shipped %s schema describes every key, and is closed to others", (name) => {
  const schema = JSON.parse(readFileSync(`dist/schemas/${name}.schema.json`, "utf8"));
  expect(undescribed(schema)).toEqual([]);
  expect(schema.additionalProperties).toBe(false);
});
