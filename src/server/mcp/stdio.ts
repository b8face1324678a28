import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Engine } from "../../engine/port.js";
import type { Runtime } from "../../sdk/runtime.js";
import type { Identity } from "../../sdk/server-options.js";
import { DEFAULT_LIMITS } from "../create-server.js";
import { EndUsers } from "../end-users.js";
import { Intake } from "../intake.js";
import { openWorker } from "../worker.js";
import { mcpServer } from "./mcp-server.js";

/** The client is a model, whoever started the process, so it has a caller's rights and sees only what it began. */
const IDENTITY: Identity = { name: "mcp:stdio", role: "caller" };

const nothing = async (): Promise<void> => {};

/** Opening an MCP client must not set a workspace's schedules going, and every call waits for its own turn. */
const NO_BACKGROUND_WORK: Engine = { start: nothing, run: nothing, schedule: nothing, drain: nothing };

/**
 * Serves the workspace on stdin and stdout until the client leaves or `stop` resolves. Running turns then get the
 * usual time to finish, and the runtime is closed.
 */
export async function serveMcpOnStdio(
  runtime: Runtime,
  report: (message: string) => void,
  stop: Promise<unknown>,
): Promise<void> {
  const { maxQueue, maxBodyBytes } = DEFAULT_LIMITS;
  const { catalog, engine, start, close } = await openWorker(runtime, { engine: () => NO_BACKGROUND_WORK, report });
  await start();
  const services = {
    runtime,
    catalog,
    report,
    intake: new Intake({ runtime, catalog, engine, users: new EndUsers(), maxQueue }),
  };
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: maxBodyBytes });
  serveStdio(() => mcpServer(services, IDENTITY), { transport, onerror: ({ message }) => report(message) });

  const { onclose } = transport;
  const left = new Promise((resolve) => {
    transport.onclose = () => resolve(onclose?.());
  });
  await Promise.race([left, stop]);
  await close();
}
