// Processes of the built CLI that share one database. The tests and the benchmark both use it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const cli = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

export function fleetOf(root, env) {
  const members = new Set();
  const log = [];

  /** Resolves once the process has said that it is ready, with what it said. `exited` gives its exit code or signal. */
  async function start(...args) {
    const child = spawn(process.execPath, [cli, ...args, "--root", root, "--json"], { env });
    const exited = once(child, "close").then(([code, signal]) => code ?? signal);
    const member = { pid: child.pid, exited, signal: (name) => child.kill(name) };
    members.add(member);
    void exited.then(() => members.delete(member));
    child.stderr.setEncoding("utf8").on("data", (text) => log.push(text));
    const said = await Promise.race([once(child.stdout, "data").then(([text]) => JSON.parse(text)), exited]);
    if (said.error || typeof said !== "object") throw new Error(`archmax ${args[0]} did not start: ${log.join("")}`);
    return Object.assign(member, said);
  }

  return {
    worker: (...options) => start("worker", ...options),
    server: (...options) => start("serve", "--port", "0", ...options),
    /** All that the processes have written to stderr. */
    log: () => log.join(""),
    async close() {
      for (const member of members) member.signal("SIGKILL");
      await Promise.all(Array.from(members, ({ exited }) => exited));
    },
  };
}
