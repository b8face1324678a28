import { serveRuntime } from "../../server/create-server.js";
import { listen } from "../../server/listen.js";
import type { Context } from "../context.js";
import { type DaemonOptions, startDaemon } from "../daemon.js";
import { stdout } from "../terminal.js";

interface Options extends DaemonOptions {
  port?: number;
  host?: string;
  maxQueue?: number;
  maxBodyBytes?: number;
}

export async function run(context: Context<Options>): Promise<undefined> {
  const { port, host, concurrency, maxQueue, maxBodyBytes } = context.options;
  const { runtime, report, stopped, graceMs } = await startDaemon(context);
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

  await stopped();
  await listener.close({ graceMs });
}
