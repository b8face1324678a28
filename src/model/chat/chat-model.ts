import { urlToHttpOptions } from "node:url";
import { likelyCapabilities, selfCorrecting } from "../capabilities.js";
import type { Model } from "../port.js";
import { defaultIdleTimeoutMs, type ModelSettings } from "../settings.js";
import { base64Of } from "../shown-files.js";
import { type Endpoint, exchange } from "./exchange.js";
import { requestBody } from "./request-body.js";
import { type Transport, transportFor } from "./transport.js";

/** A model behind an OpenAI-compatible `POST <baseUrl>/chat/completions`. */
export function chatModel(baseUrl: string, id: string, settings: ModelSettings): Model {
  const endpoint = endpointAt(baseUrl, settings);
  let transport: Transport | undefined;

  const answer = selfCorrecting(likelyCapabilities("chat", id), {
    async ask(capabilities, request, options) {
      transport ??= await transportFor(endpoint.url);
      const body: (Buffer | string)[] = [];
      for (const part of requestBody(id, request, settings, capabilities)) {
        body.push(Buffer.isBuffer(part) ? part : await base64Of(part, request));
      }
      return exchange(endpoint, transport, body, request, options);
    },
    fingerprint: (capabilities, request) =>
      requestBody(id, request, settings, capabilities).filter(Buffer.isBuffer).join(""),
  });
  return { id, provider: "openai", endpoint: endpoint.url.origin, answer };
}

function endpointAt(baseUrl: string, { apiKey, streaming, idleTimeoutMs, headers: own }: ModelSettings): Endpoint {
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "/chat/completions");
  const headers = {
    "content-type": "application/json",
    accept: streaming === false ? "application/json" : "text/event-stream, application/json",
    "accept-encoding": "identity",
    "user-agent": "archmax-runtime",
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...own,
  };
  const { protocol, hostname, port, path, auth } = urlToHttpOptions(url);
  const options = { method: "POST", protocol, hostname, port, path, auth, headers };
  return { url, options, apiKey, idleTimeoutMs: idleTimeoutMs ?? defaultIdleTimeoutMs };
}
