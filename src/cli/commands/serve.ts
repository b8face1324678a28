import { listen, serveRuntime } from "../../server/create-server.js";
import type { QueueLimits } from "../../server/queue-room.js";
import { FIRST_ADMIN } from "../../server/tokens.js";
import type { Context } from "../context.js";
import { type DaemonOptions, startDaemon } from "../daemon.js";
import { type Span, stdout } from "../terminal.js";

interface Options extends DaemonOptions, QueueLimits {
  port?: number;
  host?: string;
  maxBodyBytes?: number;
}

export async function run(context: Context<Options>): Promise<undefined> {
  const { port, host, concurrency, maxQueue, maxSessionQueue, maxRate, maxBodyBytes } = context.options;
  const { runtime, report, stopped, graceMs } = await startDaemon(context);
  const server = await serveRuntime(runtime, { concurrency, maxQueue, maxSessionQueue, maxRate, maxBodyBytes, report });
  // Made before the port opens, so that it is on stdout by the time that anyone is answered.
  const token = await server.tokens.createFirst();
  const listener = await listen(server, { port, host }).catch(async (error) => {
    // A start that fails must not use up the one showing of it.
    if (token !== undefined) await server.tokens.revoke(FIRST_ADMIN);
    await server.close({ graceMs });
    throw error;
  });
  const { url } = listener;
  context.result({ url, token }, () => {
    const serving: Span[] = [`Serving ${runtime.workflows().join(", ")} at `, ["bold", url]];
    if (token === undefined) return stdout.line(...serving);
    // One write, so that a program which waits for the address has the token too.
    stdout.line(
      ...serving,
      `\n\nThere were no tokens, so here is one for '${FIRST_ADMIN}'. It is not shown again:\n  `,
      ["bold", token],
      "\nSign in to the console with it:\n  ",
      ["bold", `${url}/#token=${token}`],
    );
  });

  await stopped();
  await listener.close({ graceMs });
}
