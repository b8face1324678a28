import { likelyCapabilities, selfCorrecting } from "../capabilities.js";
import type { Model } from "../port.js";
import { defaultIdleTimeoutMs, type ModelSettings } from "../settings.js";
import { base64Of } from "../shown-files.js";
import { basicAuthorization, type Transport, transportFor } from "../transport.js";
import { type Endpoint, exchange } from "./exchange.js";
import { requestBody } from "./request-body.js";

/** A model behind an OpenAI-compatible `POST <baseUrl>/chat/completions`. */
export function chatModel(baseUrl: string, id: string, settings: ModelSettings): Model {
  const endpoint = endpointAt(baseUrl, settings);
  let transport: Transport | undefined;

  const answer = selfCorrecting(likelyCapabilities("chat", id), {
    async ask(capabilities, request, options) {
      transport ??= await transportFor(endpoint.url);
      const parts: Buffer[] = [];
      for (const part of requestBody(id, request, settings, capabilities)) {
        parts.push(Buffer.isBuffer(part) ? part : Buffer.from(await base64Of(part, request), "latin1"));
      }
      return exchange(endpoint, transport, parts, request, options);
    },
    fingerprint: (capabilities, request) =>
      requestBody(id, request, settings, capabilities).filter(Buffer.isBuffer).join(""),
  });
  return { id, provider: "openai", endpoint: endpoint.url.origin, answer };
}

function endpointAt(baseUrl: string, { apiKey, streaming, idleTimeoutMs, headers: own }: ModelSettings): Endpoint {
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "/chat/completions");
  const authorization = apiKey ? `Bearer ${apiKey}` : basicAuthorization(url);
  const headers = {
    "content-type": "application/json",
    accept: streaming === false ? "application/json" : "text/event-stream, application/json",
    "accept-encoding": "identity",
    "user-agent": "archmax-runtime",
    ...(authorization && { authorization }),
    ...own,
  };
  return {
    url,
    path: url.pathname + url.search,
    headers,
    apiKey,
    idleTimeoutMs: idleTimeoutMs ?? defaultIdleTimeoutMs,
  };
}
