// Who can read a private context on PostgreSQL when no key is set.
import { expect, test } from "vitest";
import { calling, chat, recording, rig, scripted } from "../support/rig.js";
import { workspace } from "../support/workspace.js";
import { postgresForThisFile } from "./cluster.js";

const postgres = postgresForThisFile();
const context = { token: "SECRET-TOKEN" };

/** A process in a workspace of its own. The server trusts every password. */
async function processOn(url: string, { home = workspace(), password = "" }) {
  const look = recording();
  const env = { HOME: home, ARCHMAX_DATABASE_URL: Object.assign(new URL(url), { password }).href };
  const model = scripted({ talk: [calling("look"), { say: "Done." }] });
  const { workflow } = await rig({ main: chat(["look"]) }).open({ env, model, tools: { look } });
  return { workflow, look };
}

test.each([
  ["another machine with the same password", "old", "old", false],
  ["the same machine once the password has changed", "old", "new", true],
  ["the same machine with no password", "", "", true],
])("the database alone does not open a context, and %s does", async (_, first, password, isSameMachine) => {
  const [url, home] = [await postgres.createDatabase(), workspace()];
  await (await processOn(url, { home, password: first })).workflow.enqueue("s", { message: "Go.", context });

  for (const guess of ["", "wrong"]) {
    const stranger = await processOn(url, { password: guess });
    await expect(stranger.workflow.resume("s")).rejects.toThrow("ARCHMAX_CONTEXT_KEY");
  }
  const { workflow, look } = await processOn(url, { password, ...(isSameMachine && { home }) });
  await workflow.resume("s");
  expect(look.calls).toMatchObject([{ context }]);
});
