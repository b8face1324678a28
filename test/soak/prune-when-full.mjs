// Fills a real disk, prunes, and works on. It mounts a small tmpfs that only it sees, so it needs
// Linux with user namespaces. After a build: unshare --map-root-user --mount node test/soak/prune-when-full.mjs
import { deepEqual, equal, match } from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { writeFiles } from "../../bench/files.mjs";
import { createAgent, StoreError } from "../../dist/index.js";

const FILES = {
  "workflows/w/workflow.yaml": "states: { a: { type: code, script: scripts/a.js, triggers: { manual: } } }",
  "workflows/w/scripts/a.js": "",
};

/** Runs sessions until `most` have run or the store is full. */
async function runSessions(rootDir, most) {
  const agent = await createAgent({ workspace: { rootDir } });
  let count = 0;
  try {
    for (; count < most; count++) await agent.workflow.send(undefined, { message: "Hello. ".repeat(1000) });
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    match(error.message, /full|I\/O/);
  }
  await agent.close();
  return count;
}

function fillTheRest(root) {
  const { bavail, bsize } = statfsSync(root);
  appendFileSync(join(root, "filler"), Buffer.alloc(bavail * bsize));
  equal(statfsSync(root).bavail, 0);
}

for (const [filledBy, newer] of [
  ["the store", Number.POSITIVE_INFINITY],
  ["another file", 0],
]) {
  const root = mkdtempSync(join(tmpdir(), "archmax-full-"));
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=12m", "none", root]);
  writeFiles(root, FILES);
  const older = await runSessions(root, 200);
  const between = Date.now();
  await sleep(3_000);
  await runSessions(root, newer);
  fillTheRest(root);
  equal(await runSessions(root, 1), 0);

  const args = ["dist/cli.js", "prune", "--older-than", `${Date.now() - between}ms`, "--json", "--root", root];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
  deepEqual([status, JSON.parse(stdout).sessions?.length], [0, older], stdout + stderr);
  // What is kept cannot be written anew in the room that is left.
  match(stderr, newer > 0 ? /Deleted text may still be in/ : /^$/);
  equal(await runSessions(root, 50), 50);
  console.log(`On a disk filled by ${filledBy}, prune deleted ${older} sessions, and 50 more ran.`);
  execFileSync("umount", [root]);
  rmSync(root, { recursive: true });
}
