import { expect, it, onTestFinished, vi } from "vitest";
import { limits } from "../../src/base/limits.js";
import { openSqliteStore } from "../../src/index.js";
import { deathSuite } from "../support/death-suite.js";
import { chat, echoing, rig } from "../support/rig.js";

deathSuite(() => "");

it("takes no claim on a suspect before its last try, so that no other session's strike can count against it", async () => {
  const site = rig({ main: chat() });
  const open = () => openSqliteStore({ directory: site.storeDirectory });
  const sessionStore = open();
  onTestFinished(() => sessionStore.close());
  const { workflow } = await site.open({ model: echoing(), workspace: { sessionStore } });
  await workflow.enqueue("s", { message: "Go." });
  for (let deaths = 1; deaths < limits.turnTries; deaths++) {
    const dying = open();
    await dying.claim("s");
    expect(await sessionStore.deaths("s")).toBe(deaths - 1);
    await dying.close();
    expect(await sessionStore.deaths("s")).toBe(deaths);
  }

  const claim = vi.spyOn(sessionStore, "claim");
  expect(await workflow.resume("s")).toMatchObject({ kind: "completed" });
  expect([claim.mock.calls.length, await sessionStore.deaths("s")]).toEqual([1, 0]);
});
