// Denials that would let through what their author meant to stop.
import { expect, test } from "vitest";
import { calling, chat, recording, rig, scripted } from "../support/rig.js";

test("what is denied to read_file cannot be searched, or copied to where it can be read", async () => {
  const site = rig({
    main: chat([], { tools: { forbid_always: [{ tool: "read_file", paths: ["scratchpad/private/**"] }] } }),
  });
  const taking = { source: "scratchpad/private/a.txt", destination: "scratchpad/b.txt" };
  const model = scripted({
    talk: [
      calling("copy_file", taking),
      calling("move_file", taking),
      calling("grep", { pattern: "pin", output_mode: "content" }),
      calling("grep", { pattern: "pin", path: taking.source, output_mode: "content" }),
      calling("copy_file", { source: "scratchpad/open.txt", destination: "scratchpad/private/c.txt" }),
      { say: "Done." },
    ],
  });
  const { workflow, sessions } = await site.open({ model });
  await sessions.seed("s", { [taking.source]: "pin SECRET", "scratchpad/open.txt": "pin OPEN" }, { workflow: "main" });
  await workflow.send("s", { message: "Go." });
  const seen = JSON.stringify(model.requests.at(-1).messages);
  expect([seen.includes("OPEN"), seen.includes("SECRET")]).toEqual([true, false]);
  expect((await sessions.files("s")).map(({ path }) => path)).toEqual([
    "scratchpad/open.txt",
    taking.source,
    "scratchpad/private/c.txt",
  ]);
});

test("a denial with a misspelt argument does not load, and one of an undeclared argument does", async () => {
  const mail = Object.assign(recording(), { inputSchema: { properties: { recipient: { type: "string" } } } });
  const denying = (name: string) =>
    rig({ main: chat(["mail"], { tools: { forbid_always: [{ tool: "mail", args: { [name]: ["board"] } }] } }) }).open({
      tools: { mail },
    });
  await expect(denying("recipent")).rejects.toThrow("Did you mean 'recipient'?");
  await expect(denying("bcc")).resolves.toBeDefined();
});
