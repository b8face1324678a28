// Preloaded into a server, so that the benchmark can ask what it still holds.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { isMainThread } from "node:worker_threads";

/** After a full garbage collection. */
export function memoryUsage() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return process.memoryUsage();
}

if (isMainThread && process.send) {
  process.on("message", () => process.send(memoryUsage()));
  process.channel.unref();
}
