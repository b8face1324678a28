// The three ways into a workspace. Each `open` starts cold, with nothing cached, and gives { client, close }.
import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { createRuntime } from "../../dist/index.js";

const cliFile = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** The client is a `Runtime`. */
async function openSdk({ root, env }) {
  const runtime = await createRuntime({ workspace: { rootDir: root }, env });
  return { client: runtime, close: () => runtime.close() };
}

/** The client runs one command, process start included, and gives its standard output. */
function openCli({ root, env }) {
  async function archmax(...args) {
    const options = { env, maxBuffer: 2 ** 30, encoding: "buffer" };
    return (await promisify(execFile)(process.execPath, [cliFile, ...args, "--root", root], options)).stdout;
  }
  return { client: archmax, close() {} };
}

/** The client talks to a new `archmax serve` as an admin. */
async function openHttp(workspace) {
  const { client: archmax } = openCli(workspace);
  workspace.token ??= JSON.parse(await archmax("token", "create", "bench", "--role", "admin", "--json")).token;
  const server = fork(cliFile, ["serve", "--port", "0", "--root", workspace.root, ...(workspace.serveOptions ?? [])], {
    env: workspace.env,
    execArgv: ["--import", new URL("memory-probe.mjs", import.meta.url).href],
    silent: true,
  });
  const stop = () => server.kill();
  process.on("exit", stop);
  const exited = once(server, "exit").then(() => process.off("exit", stop));
  const origin = await originOf(server);
  const agent = new Agent({ keepAlive: true });

  async function bytes(path, body) {
    const headers = { authorization: `Bearer ${workspace.token}`, "content-type": "application/json" };
    const sent = request(origin + path, { method: body ? "POST" : "GET", headers, agent }).end(body);
    const [response] = await once(sent, "response");
    const content = await buffer(response);
    if (response.statusCode >= 300) throw new Error(`${path} answered ${response.statusCode}: ${content}`);
    return content;
  }
  const client = {
    bytes,
    get: async (path) => JSON.parse(await bytes(path)),
    post: async (path, body) => JSON.parse(await bytes(path, JSON.stringify(body))),
    async memoryUsage() {
      server.send("measure");
      return (await once(server, "message"))[0];
    },
  };
  await client.get("/v1/me");
  return {
    client,
    close() {
      agent.destroy();
      stop();
      return exited;
    },
  };
}

function originOf(server) {
  return new Promise((resolve, reject) => {
    let output = "";
    function read(chunk) {
      output = (output + chunk).slice(-2000);
      const [origin] = /http:\/\/(127\.0\.0\.1|localhost):\d+/.exec(output) ?? [];
      if (origin) resolve(origin);
    }
    server.stdout.on("data", read);
    server.stderr.on("data", read);
    server.on("exit", () => reject(new Error(`archmax serve stopped: ${output}`)));
  });
}

export const interfaces = { sdk: openSdk, cli: openCli, http: openHttp };
