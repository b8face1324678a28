import { expect, test } from "vitest";
import { readYaml } from "../../src/spec/yaml-file.js";
import { calling, recording, rig, scripted } from "../support/rig.js";

/** Which of `accounts` reach the tool under these lists, written as YAML. */
async function paid(tools: string, accounts: unknown[]) {
  const pay = recording();
  const model = scripted({ a: [...accounts.map((account) => calling("pay", { account })), { say: "Done." }] });
  const text = `metadata: { ids: &ids [007] }\nstates:\n  a:\n    triggers: { manual: }\n    tools: ${tools}\n`;
  const { workflow } = await rig({ "main/workflow.yaml": text }).open({ model, tools: { pay } });
  await workflow.send("s", { message: "Go." });
  return pay.calls.map(({ input }) => input.account);
}

const WRITTEN = ["00417", "1.10", "+4930123", "12e3", "0x1F", "1311768467463790321", ".inf", "True", "-0"];
const GUARD = `{ tool: pay, args: { account: [${WRITTEN.join(", ")}] } }`;

test("a denial catches the text as written, and the number that it spells", async () => {
  const accounts = [...WRITTEN, 417, 1.1, 12_000, true, "417", "1.1", 418];
  expect(await paid(`{ allow: [pay], forbid: [${GUARD}] }`, accounts)).toEqual(["417", "1.1", 418]);
});

test("a grant admits the text as written, and a number only if JSON spells it so", async () => {
  const accounts = [...WRITTEN, 1.1, 12_000, true, 417, "417", "1.1", "1311768467463790300"];
  expect(await paid(`{ allow: [${GUARD}] }`, accounts)).toEqual([...WRITTEN, 1.1, 12_000, true]);
});

test.each(["007", "*ids"])("so does the value %s, which is no list of its own", async (value) => {
  const tools = `{ allow: [{ tool: pay, args: { account: ${value} } }] }`;
  expect(await paid(tools, ["007", "7"])).toEqual(["007"]);
});

test("elsewhere a number is a number, but keys and long integers keep their spelling", () => {
  const { value } = readYaml("{ 007: 1.50, id: 1311768467463790321, maximum: 9223372036854775807 }", "");
  expect(value).toEqual({ "007": 1.5, id: "1311768467463790321", maximum: 2 ** 63 });
});
