import { urlToHttpOptions } from "node:url";
import type { Model } from "../port.js";
import { defaultIdleTimeoutMs, type ModelSettings } from "../settings.js";
import { type Endpoint, exchange } from "./exchange.js";
import { requestBody } from "./request-body.js";
import { transportFor } from "./transport.js";

/** A model behind an OpenAI-compatible `POST <baseUrl>/chat/completions`. */
export function chatModel(baseUrl: string, id: string, settings: ModelSettings): Model {
  const endpoint = endpointAt(baseUrl, settings);
  return {
    id,
    provider: "openai",
    async answer(request, options) {
      const transport = await transportFor(endpoint.url);
      return exchange(endpoint, transport, requestBody(id, request, settings), request, options);
    },
  };
}

function endpointAt(baseUrl: string, { apiKey, streaming, idleTimeoutMs }: ModelSettings): Endpoint {
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "/chat/completions");
  const headers = {
    "content-type": "application/json",
    accept: streaming === false ? "application/json" : "text/event-stream, application/json",
    "accept-encoding": "identity",
    "user-agent": "archmax-runtime",
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  };
  const { protocol, hostname, port, path, auth } = urlToHttpOptions(url);
  const options = { method: "POST", protocol, hostname, port, path, auth, headers };
  return { url, options, apiKey, idleTimeoutMs: idleTimeoutMs ?? defaultIdleTimeoutMs };
}
