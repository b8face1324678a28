import { inspect } from "node:util";
import {
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { InvalidInputError } from "../../base/errors.js";
import { largeNumberProblem } from "../../base/json.js";
import { excessIn } from "../../base/json-gauge.js";
import { hidePasswords, shorten } from "../../base/text.js";
import { IDEMPOTENCY_KEY, IMPLEMENTATION } from "../../mcp/implementation.js";
import type { Identity } from "../../sdk/server-options.js";
import { didYouMean } from "../../spec/suggest.js";
import { demand } from "../access.js";
import { HttpError, toHttpError } from "../http-error.js";
import { readBytes } from "../read-request.js";
import type { Services } from "../route.js";
import { type McpServices, toolsOf } from "./tools.js";

const HEARTBEAT_MS = 10_000;

/** Answers one request at `/mcp`. Nothing is kept between requests, so any node of a cluster can take the next. */
export async function answerMcp(services: Services, identity: Identity, request: Request): Promise<Response> {
  demand(identity, "send");
  const origin = request.headers.get("origin");
  if (origin !== null && URL.parse(origin)?.host !== new URL(request.url).host) {
    throw new HttpError("forbidden", "A page from another origin may not use /mcp.");
  }
  const { url, method, headers, signal } = request;
  const body = method === "POST" ? (await readBytes(request, services.maxBodyBytes)).toString() : undefined;
  const excess = excessIn(body ?? "");
  if (excess) return Response.json(refusalOf(excess), { status: 400 });
  const options = { maxRequestBodySize: services.maxBodyBytes, maxSubscriptions: 0 };
  return createMcpHandler(() => mcpServer(services, identity), options).fetch(
    new Request(url, { method, headers, signal, body }),
  );
}

/** The answer to a message that was not parsed, and whose id is therefore not known. */
export function refusalOf(message: string): object {
  return { jsonrpc: "2.0", id: null, error: { code: ProtocolErrorCode.ParseError, message } };
}

/**
 * What `identity` is served. It is the SDK's plain server, since the tools follow the workspace from one request to
 * the next, and the runtime checks their input itself.
 */
export function mcpServer(services: McpServices, identity: Identity): Server {
  const server = new Server(IMPLEMENTATION, { capabilities: { tools: {} } });

  server.setRequestHandler("tools/list", () => ({
    tools: toolsOf(services).map(({ name, describe }) => ({ name, ...describe() })),
  }));

  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const tools = new Map(toolsOf(services).map((tool) => [tool.name, tool]));
    const tool = tools.get(params.name);
    if (!tool) {
      const remedy = didYouMean(params.name, tools.keys(), "List the tools again.");
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `There is no tool '${shorten(params.name, 100)}'. ${remedy}`,
      );
    }
    const key = context.mcpReq._meta?.[IDEMPOTENCY_KEY];
    const options = { idempotencyKey: key === undefined ? undefined : String(key) };
    const timer = heartbeat(context);
    try {
      // The protocol's library has parsed them, so such a number has been rounded already.
      const problem = largeNumberProblem(params.arguments);
      if (problem) throw new InvalidInputError(problem);
      return await tool.call(params.arguments ?? {}, { services, identity, options });
    } catch (error) {
      const { code, message } = toHttpError(error);
      if (code === "internal") services.report(`The MCP tool ${tool.name} failed. ${hidePasswords(inspect(error))}`);
      return { isError: true, content: [{ type: "text", text: message }] };
    } finally {
      clearInterval(timer);
    }
  });
  return server;
}

/** Tells a client that asked for progress that a long turn is alive, so that it need not time out. */
function heartbeat({ mcpReq }: ServerContext): NodeJS.Timeout | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  return setInterval(() => {
    // A client that has gone away does not stop the turn.
    mcpReq
      .notify({ method: "notifications/progress", params: { progressToken, progress: ++progress } })
      .catch(() => {});
  }, HEARTBEAT_MS);
}
