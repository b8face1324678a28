import { serveRuntime } from "../../server/create-server.js";
import { listen } from "../../server/listen.js";
import { parseDuration } from "../../spec/duration.js";
import type { Context } from "../context.js";
import { stderr, stdout } from "../terminal.js";
import { UsageError } from "../usage.js";

interface Options {
  port?: number;
  host?: string;
  concurrency?: number;
  maxQueue?: number;
  maxBodyBytes?: number;
  grace: string;
}

export async function run(context: Context<Options>): Promise<undefined> {
  const { port, host, concurrency, maxQueue, maxBodyBytes, grace } = context.options;
  const graceMs = parseDuration(grace);
  if (graceMs === undefined) throw new UsageError(`'${grace}' is not a duration. Write --grace like 30s or 5m.`);
  const stopped = stopSignal();
  const runtime = await context.runtime();
  const report = (message: string): void => stderr.line(["yellow", "warning: "], message);
  // With no workflow at all, asking for the only one says what is missing.
  if (runtime.workflows().length === 0) await runtime.workflow();

  const server = await serveRuntime(runtime, { concurrency, maxQueue, maxBodyBytes, report });
  const listener = await listen(server, { port, host }).catch(async (error) => {
    await server.close({ graceMs });
    throw error;
  });
  // Only now, so that a start that fails cannot use up the one showing of it.
  const token = await server.tokens.createFirst();
  const { url } = listener;
  context.result({ url, token }, () => {
    stdout.line(`Serving ${runtime.workflows().join(", ")} at `, ["bold", url]);
    if (token === undefined) return;
    stdout.line("\nThere were no tokens, so here is one for 'admin'. It is not shown again:\n  ", ["bold", token]);
    stdout.line("Sign in to the console with it:\n  ", ["bold", `${url}/#token=${token}`]);
  });

  await stopped;
  stderr.line(["dim", `Waiting up to ${grace} for running turns. A second signal stops at once.`]);
  await listener.close({ graceMs });
}

/** Resolves on the first SIGINT or SIGTERM, and leaves the second to end the process. */
function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      process.off("SIGINT", stop).off("SIGTERM", stop);
      resolve();
    };
    process.on("SIGINT", stop).on("SIGTERM", stop);
  });
}
