import { resolve } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import {
  type CallToolRequest,
  type CallToolResult,
  Client,
  ProtocolError,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { messageOf } from "../base/errors.js";
import { NothingDoneError, ToolDownError } from "../tools/errors.js";
import { IMPLEMENTATION } from "./implementation.js";
import type { McpServerOptions } from "./server-options.js";

const DEFAULT_TIMEOUT_MS = 60_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** An older stdio server may ignore the question of which protocol it speaks. It is not kept waiting for long. */
const STDIO_PROBE_MS = 10_000;

/** One MCP server. A connection that is lost is made again for the next call. */
export class Connection {
  readonly name: string;
  readonly timeoutMs: number;
  readonly #options: McpServerOptions;
  readonly #rootDir: string;
  #client: Promise<Client> | undefined;
  #closed = false;

  constructor(name: string, options: McpServerOptions, rootDir: string) {
    this.name = name;
    this.timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.#options = options;
    this.#rootDir = rootDir;
  }

  async listTools(): Promise<Tool[]> {
    const client = await this.#connected();
    if (!client.getServerCapabilities()?.tools) return [];
    return (await client.listTools(undefined, { timeout: this.timeoutMs })).tools;
  }

  /** `signal` is the only deadline. A call is sent twice only when the server turned the first away unread. */
  async call(
    tool: Tool,
    params: CallToolRequest["params"],
    signal: AbortSignal,
    again = true,
  ): Promise<CallToolResult> {
    const connecting = this.#connected();
    const client = await connecting.catch((cause) => {
      throw this.#notMade(cause);
    });
    try {
      return await client.callTool(params, { signal, timeout: LONGEST_TIMER_MS, toolDefinition: tool });
    } catch (error) {
      if (again && lostSession(client, error)) {
        await this.#drop(connecting);
        return this.call(tool, params, signal, false);
      }
      if (error instanceof ProtocolError) throw error;
      if (wasTurnedAway(error)) throw this.#notMade(error);
      const problem = `The MCP server '${this.name}' did not answer (${messageOf(error)}), so the call's outcome is unknown. Check whether it took effect before you repeat it.`;
      const isDown = error instanceof SdkHttpError ? error.status >= 500 : error instanceof TypeError;
      throw isDown ? new ToolDownError(problem, { sent: true }) : new Error(problem);
    }
  }

  #notMade(cause: unknown): Error {
    const problem = `The MCP server '${this.name}' cannot be reached, so the call was not made: ${messageOf(cause)}`;
    const isRefusal = cause instanceof SdkHttpError && cause.status < 500 && cause.status !== 429;
    return isRefusal ? new NothingDoneError(problem) : new ToolDownError(problem, { sent: false });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#drop(this.#client);
  }

  async #drop(connecting: Promise<Client> | undefined): Promise<void> {
    if (this.#client === connecting) this.#client = undefined;
    await connecting?.then(
      (client) => client.close(),
      () => {},
    );
  }

  #connected(): Promise<Client> {
    if (this.#closed) return Promise.reject(new Error("the runtime has been closed"));
    if (this.#client) return this.#client;
    const forget = (): void => {
      if (this.#client === connecting) this.#client = undefined;
    };
    const connecting = this.#connect(forget);
    connecting.catch(forget);
    this.#client = connecting;
    return connecting;
  }

  async #connect(onClose: () => void): Promise<Client> {
    const timeout = this.timeoutMs;
    const probe = { timeoutMs: "url" in this.#options ? timeout : Math.min(timeout, STDIO_PROBE_MS) };
    const client = new Client(IMPLEMENTATION, { versionNegotiation: { mode: "auto", probe } });
    await client.connect(this.#transport(), { timeout }).catch(async (error) => {
      await client.close();
      throw error;
    });
    client.onclose = onClose;
    return client;
  }

  #transport(): Transport {
    const options = this.#options;
    if ("url" in options) return httpTransport(options.url, options.headers);
    const { command, args, env, cwd = "." } = options;
    return new StdioClientTransport({ command, args, env, cwd: resolve(this.#rootDir, cwd) });
  }
}

/** Whether the request is known not to have been read. A gateway's 503 may come after the server has acted. */
function wasTurnedAway(error: unknown): boolean {
  if (error instanceof SdkHttpError) return error.status === 429;
  const code = error instanceof TypeError && Reflect.get(Object(error.cause), "code");
  return ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"].includes(code);
}

/** A server that keeps sessions and has restarted answers 404, as the protocol asks, or often 400. */
function lostSession(client: Client, error: unknown): boolean {
  return (
    client.transport?.sessionId !== undefined && error instanceof SdkHttpError && [400, 404].includes(error.status)
  );
}

/** `fetch` refuses a URL that has a user and a password, so they go as the header that they stand for. */
function httpTransport(address: string, given: Record<string, string> | undefined): Transport {
  const url = new URL(address);
  const headers = new Headers(given);
  if ((url.username || url.password) && !headers.has("authorization")) {
    headers.set(
      "authorization",
      `Basic ${Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString("base64")}`,
    );
  }
  url.username = url.password = "";
  return new StreamableHTTPClientTransport(url, { requestInit: { headers } });
}
