import { expect, test } from "vitest";
import { answering, chat, echoing, human, rig, START } from "../support/rig.js";
import { archmax } from "../support/workspace.js";

test.each(["2030-01-31", () => "2030-01-31T01:00:00+01:00"])("the clock takes a date string: %s", async (clock) => {
  const { workflow } = await rig({ main: chat() }).open({ model: echoing(), clock });
  expect((await workflow.send("s", { message: "Hi." })).trail[0].ts).toBe(Date.UTC(2030, 0, 31));
});

test.each([
  [{ clock: "soon" }, "'soon', which is not a time"],
  [{ tools: [{ name: "get_order" }] }, "Write it like tools: { get_order: { description"],
  [{ tools: new Map() }, "Write it like tools: { get_order: { description"],
])("the option %o is refused with the form to write", async (options, remedy) => {
  await expect(rig({ main: chat() }).open(options)).rejects.toThrow(remedy);
});

test("a run does not repeat the warnings of validate, and --workflow must be the session's", async () => {
  const end = { type: "code", script: "scripts/end.js" };
  const { rootDir } = rig({
    main: { states: { review: { ...START, ...human("end") }, end, lost: {} } },
    "main/scripts/end.js": "",
  });
  const [validated, ran] = await Promise.all([
    archmax(rootDir, ["validate"]),
    archmax(rootDir, ["run", "--session", "s"]),
  ]);
  expect(validated.stdout + validated.stderr).toContain("Nothing leads to 'lost'");
  expect([ran.code, ran.stderr.includes("Nothing leads to")]).toEqual([0, false]);

  const commands = [
    ["decide", "s", "--to", "end"],
    ["reply", "s", "Hi."],
    ["deliver", "s", "--trigger", "t"],
  ];
  for (const refused of await Promise.all(
    commands.map((words) => archmax(rootDir, [...words, "--workflow", "other"])),
  )) {
    expect(refused).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("belongs to the workflow 'main', not 'other'"),
    });
  }
  expect((await archmax(rootDir, [...commands[0], "--workflow", "main", "--json"])).json().kind).toBe("completed");
});

test("what a model throws is the turn's reason, without the password of a URL", async () => {
  const cause = new Error("no route to https://ann:hunter2@models.example/v1");
  for (const thrown of [
    new Error("fetch failed", { cause }),
    Object.assign(Object.create(null), { error: cause.message }),
  ]) {
    const model = answering(() => Promise.reject(thrown));
    const { workflow, sessions } = await rig({ main: chat() }).open({ model });
    await expect(workflow.send("s", { message: "Hi." })).rejects.toBeInstanceOf(Error);
    expect((await sessions.get("s")).exit.reason).toContain("no route to https://ann:***@models.example");
  }
});
