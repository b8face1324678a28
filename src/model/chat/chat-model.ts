import { urlToHttpOptions } from "node:url";
import type { AnswerOptions, Model, ModelAnswer, ModelRequest } from "../port.js";
import { defaultIdleTimeoutMs, type ModelSettings } from "../settings.js";
import { type Dialect, dialectAfter, likelyDialect } from "./dialect.js";
import { type Endpoint, exchange } from "./exchange.js";
import { requestBody } from "./request-body.js";
import { type Transport, transportFor } from "./transport.js";

/** A model behind an OpenAI-compatible `POST <baseUrl>/chat/completions`. */
export function chatModel(baseUrl: string, id: string, settings: ModelSettings): Model {
  const endpoint = endpointAt(baseUrl, settings);
  let transport: Transport | undefined;
  let known = likelyDialect(id);

  /** A request is never repeated after a refusal. One without the refused field is sent, and kept to if it works. */
  async function answerIn(dialect: Dialect, request: ModelRequest, options: AnswerOptions): Promise<ModelAnswer> {
    transport ??= await transportFor(endpoint.url);
    const body = requestBody(id, request, settings, dialect);
    try {
      return await exchange(endpoint, transport, body, request, options);
    } catch (error) {
      const other = dialectAfter(error, dialect);
      if (!other || requestBody(id, request, settings, other)[0].equals(body[0])) throw error;
      const before = known;
      const answer = await answerIn(other, request, options);
      if (known === before) known = other;
      return answer;
    }
  }

  return { id, provider: "openai", answer: (request, options) => answerIn(known, request, options) };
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
