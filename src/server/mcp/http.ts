import { createMcpHandler } from "@modelcontextprotocol/server";
import { demand } from "../access.js";
import type { Identity } from "../api-types.js";
import { HttpError } from "../http-error.js";
import type { Services } from "../services.js";
import { mcpServer } from "./mcp-server.js";

/** Answers one request at `/mcp`. Nothing is kept between requests, so any node of a cluster can take the next. */
export function answerMcp(services: Services, identity: Identity, request: Request): Promise<Response> {
  demand(identity, "send");
  const origin = request.headers.get("origin");
  if (origin !== null && URL.parse(origin)?.host !== new URL(request.url).host) {
    throw new HttpError("forbidden", "A page from another origin may not use /mcp.");
  }
  const options = { maxRequestBodySize: services.maxBodyBytes, maxSubscriptions: 0 };
  return createMcpHandler(() => mcpServer(services, identity), options).fetch(request);
}
