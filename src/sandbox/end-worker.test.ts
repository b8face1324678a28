import { cachedDataVersionTag, setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { expect, it } from "vitest";
import { endWorker } from "./end-worker.js";

it.each([
  ["--no-incremental-marking-task", false],
  ["--incremental-marking-task", process.versions.node.startsWith("20.")],
])("leaves V8's flags as a host with %s had them", async (flag, changesMeanwhile) => {
  setFlagsFromString(flag);
  const flags = cachedDataVersionTag();
  const endings = [1, 2].map(() => endWorker(new Worker("", { eval: true })));
  expect(cachedDataVersionTag() !== flags).toBe(changesMeanwhile);
  await Promise.all(endings);
  expect(cachedDataVersionTag()).toBe(flags);
});
