// Preloaded into a server, so that the benchmark can ask what it still holds.
import { isMainThread } from "node:worker_threads";

/** Needs --expose-gc. */
export function memoryUsage() {
  globalThis.gc();
  return process.memoryUsage();
}

if (isMainThread && process.send) {
  process.on("message", () => process.send(memoryUsage()));
  process.channel.unref();
}
