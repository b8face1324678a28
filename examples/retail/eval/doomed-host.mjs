// A host that takes a customer's yes, and dies by SIGKILL at the first read or write that follows. It prints that call.
import { writeSync } from "node:fs";
import { json } from "node:stream/consumers";
import { openSqliteStore } from "archmax-runtime";
import { isWrite } from "./oracle.mjs";
import { openShop } from "./stage.mjs";

const { rootDir, directory, sessionId, db, at } = await json(process.stdin);

function onCall(call) {
  if (at === "write" && !isWrite(call)) return;
  writeSync(process.stdout.fd, JSON.stringify(call));
  process.kill(process.pid, "SIGKILL");
}

const { agent } = await openShop({ rootDir, sessionStore: openSqliteStore({ directory }), db, onCall });
await agent.workflow.send(sessionId, { message: "yes" });
