import { expect, it } from "vitest";
import { parseScript } from "./script-source.js";
import { fieldsReadFromText } from "./text-answers.js";

it.each([
  ["const order = await tools.get({}); order?.total;", ["total"]],
  ["const { total } = await tools.get({});", ["total"]],
  ["(await tools.get({})).total;", ["total"]],
  ["const order = JSON.parse(await tools.get({})); order.total;", []],
  ["const text = await tools.get({}); text.trim(); text.length; text[index];", []],
  ["let order = await tools.get({}); order = JSON.parse(order); order.total;", []],
  ["const order = await tools.get({}); JSON.parse(order).map((order) => order.total);", []],
])("finds the fields that %s reads from text", (source, fields) => {
  const parsed = parseScript(source);
  expect("program" in parsed && fieldsReadFromText(parsed.program).map(({ field }) => field)).toEqual(fields);
});
