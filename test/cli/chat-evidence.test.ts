import { expect, it } from "vitest";
import { archmax, workspace } from "../support/workspace.js";

it("shows a decision's evidence in the chat, before the choices", async () => {
  const evidence = ["scratchpad/offer.txt", "scratchpad/long.txt", "scratchpad/none.txt"];
  const root = workspace({
    "workflows/offer/workflow.yaml": {
      instructions: "Make an offer.",
      states: {
        draft: { type: "code", script: "scripts/draft.js", triggers: { manual: null }, transitions: [{ to: "ask" }] },
        ask: { type: "human", instructions: "Take it?", evidence, transitions: [{ to: "taken" }] },
        taken: {},
      },
    },
    "workflows/offer/scripts/draft.js": String.raw`
      await tools.write_file({ file_path: "scratchpad/offer.txt", content: "Two pens\r\nfor \u001b[8m$4\n" });
      await tools.write_file({ file_path: "scratchpad/long.txt", content: "x".repeat(20000) });
      await tools.archmax_advance({ to: "ask", reason: "drafted" });`,
  });
  const chat = archmax(root, ["chat"]);
  chat.child.stdin.end("Hello\n");
  const { stderr } = await chat;
  expect(stderr).toContain("  │ Two pens\n  │ for \\u001b[8m$4\n");
  expect(stderr).toMatch(/long\.txt\n {2}It is long.*none\.txt\n {2}It does not exist.*1\. taken/s);
});
