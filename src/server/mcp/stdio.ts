import { Readable } from "node:stream";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { JsonGauge } from "../../base/json-gauge.js";
import type { Engine } from "../../engine/port.js";
import type { Runtime } from "../../sdk/runtime.js";
import type { Identity } from "../../sdk/server-options.js";
import { MAX_BODY_BYTES } from "../create-server.js";
import { EndUsers } from "../end-users.js";
import { Intake } from "../intake.js";
import { QueueRoom } from "../queue-room.js";
import { openWorker } from "../worker.js";
import { mcpServer, refusalOf } from "./mcp-server.js";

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
  const { catalog, engine, start, close } = await openWorker(runtime, { engine: () => NO_BACKGROUND_WORK, report });
  await start();
  const services = {
    runtime,
    catalog,
    report,
    intake: new Intake({ runtime, catalog, engine, users: new EndUsers(), room: new QueueRoom(runtime.store) }),
  };
  const input = Readable.from(gauged(process.stdin), { objectMode: false });
  const transport = new StdioServerTransport(input, process.stdout, { maxBufferSize: MAX_BODY_BYTES });
  serveStdio(() => mcpServer(services, IDENTITY), { transport, onerror: ({ message }) => report(message) });

  const { onclose } = transport;
  const left = new Promise((resolve) => {
    transport.onclose = () => resolve(onclose?.());
  });
  await Promise.race([left, stop]);
  await close();
}

/** Passes messages on as they come, one to a line. One that is too deep or too wide is refused, and the rest of it left out. */
async function* gauged(input: Readable): AsyncGenerator<Buffer> {
  let gauge: JsonGauge | undefined = new JsonGauge();
  for await (const chunk of input.setEncoding("latin1")) {
    for (const part of String(chunk).split(/(?<=\n)/)) {
      const excess: string | undefined = gauge?.read(part);
      if (excess) {
        process.stdout.write(`${JSON.stringify(refusalOf(`This message ${excess}.`))}\n`);
        gauge = undefined;
      }
      // The mark keeps what has gone through already from being read as a whole message.
      if (gauge || excess) yield Buffer.from(gauge ? part : "!\n", "latin1");
      if (part.endsWith("\n")) gauge = new JsonGauge();
    }
  }
}
