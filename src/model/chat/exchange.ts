import type { IncomingMessage, RequestOptions } from "node:http";
import { onAbort } from "../../base/abort.js";
import { messageOf } from "../../base/errors.js";
import { limits } from "../../base/limits.js";
import { ModelError } from "../errors.js";
import type { AnswerOptions, ModelAnswer, ModelRequest } from "../port.js";
import { providerError, quotable, silenceError } from "../provider-error.js";
import { AnswerReader } from "./answer-reader.js";
import { connectTimeoutMs, dropIdleConnections, type Transport, whenConnected } from "./transport.js";

export interface Endpoint {
  url: URL;
  options: RequestOptions;
  apiKey: string | undefined;
  idleTimeoutMs: number;
}

/** How long a server gets for what is good to have: the usage after a finish reason, or the body of an error. */
const lingerMs = 5000;
/** How long a server gets to end its response after `[DONE]`, which lets the connection be used again. */
const closingMs = 100;
const longestErrorBody = 1_000_000;

/** One request and its response. However it ends, the connection is back in the pool or closed. */
export function exchange(
  endpoint: Endpoint,
  transport: Transport,
  body: readonly (Buffer | string)[],
  asked: ModelRequest,
  { signal, onText }: AnswerOptions,
): Promise<ModelAnswer> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const { apiKey, idleTimeoutMs } = endpoint;
    const request = transport.request({ ...endpoint.options, agent: transport.agent });
    let timer: NodeJS.Timeout | undefined;
    let settled = false;
    let connected = false;
    let responded = false;
    /** Gives the outcome if the response stops short with `error`. */
    let salvage = (error: ModelError): ModelAnswer => {
      throw error;
    };

    function settle(outcome: () => ModelAnswer | Promise<ModelAnswer>): void {
      if (settled) return;
      settled = true;
      clearTimeout(timer);
      stopListening();
      try {
        resolve(outcome());
      } catch (error) {
        reject(error);
      }
    }

    function fail(error: unknown): void {
      settle(() => {
        throw error;
      });
      request.destroy();
    }

    function breakOff(error: ModelError): void {
      settle(() => salvage(error));
      request.destroy();
    }

    function onFreshConnection(): Promise<ModelAnswer> {
      dropIdleConnections(transport);
      return exchange(endpoint, transport, body, asked, { signal, onText });
    }

    function onNetworkError(error: NodeJS.ErrnoException): void {
      const cause = quotable(messageOf(error) || String(error.code), apiKey);
      if (request.reusedSocket && !responded) settle(onFreshConnection);
      else breakOff(connected ? droppedError(cause) : unreachableError(endpoint, transport, cause));
    }

    function allowSilence(ms: number): void {
      clearTimeout(timer);
      timer = setTimeout(() => breakOff(silenceError(idleTimeoutMs)), Math.min(ms, idleTimeoutMs));
    }

    function onConnected(): void {
      connected = true;
      if (!settled) allowSilence(idleTimeoutMs);
    }

    function readFailure(response: IncomingMessage): void {
      let text = "";
      const failure = () =>
        providerError({ status: response.statusCode, headers: response.headers, body: text }, apiKey);
      // The status stands even if the body never arrives whole.
      salvage = () => {
        throw failure();
      };
      allowSilence(lingerMs);
      response.on("data", (received: string) => {
        text += received;
        if (text.length > longestErrorBody) fail(failure());
      });
      response.on("end", () => settle(() => salvage(failure())));
    }

    function readAnswer(response: IncomingMessage): void {
      const reader = new AnswerReader(asked, onText, (said) =>
        providerError({ headers: response.headers, body: said }, apiKey),
      );
      let length = 0;
      salvage = (error) => {
        if (reader.finished || reader.done) return reader.finish();
        throw error;
      };
      response.on("data", (received: string) => {
        if (settled) return;
        try {
          length += received.length;
          if (length > limits.modelResponseChars) throw tooLongError();
          const progressed = reader.feed(received);
          if (!progressed) return;
          if (reader.done) allowSilence(closingMs);
          else if (reader.finished) allowSilence(lingerMs);
          else timer?.refresh();
        } catch (error) {
          fail(error);
        }
      });
      response.on("end", () => settle(() => reader.finish()));
    }

    const stopListening = onAbort(signal, fail);
    if (request.reusedSocket) onConnected();
    else {
      timer = setTimeout(() => onNetworkError(new Error(`no connection in ${connectTimeoutMs} ms`)), connectTimeoutMs);
      whenConnected(request, endpoint.url, onConnected);
    }
    request.on("error", onNetworkError);
    request.on("response", (response) => {
      responded = true;
      response.setEncoding("utf8").on("error", onNetworkError);
      if ((response.statusCode ?? 0) < 300) readAnswer(response);
      else readFailure(response);
    });
    request.setHeader(
      "content-length",
      body.reduce((total, part) => total + part.length, 0),
    );
    for (const part of body) request.write(part, "latin1");
    request.end();
  });
}

function unreachableError({ url, apiKey }: Endpoint, { proxied }: Transport, cause: string): ModelError {
  // The URL's user, password and query may be credentials.
  const shown = quotable(url.origin + url.pathname, apiKey);
  const remedy = proxied ? "HTTPS_PROXY, HTTP_PROXY and NO_PROXY" : "that the server is running";
  return new ModelError(
    "unreachable",
    `Cannot reach the model endpoint ${shown} (${cause}). Check ARCHMAX_API_BASE_URL, and ${remedy}.`,
  );
}

function droppedError(cause: string): ModelError {
  return new ModelError("transient", `The connection to the model provider dropped (${cause}).`);
}

function tooLongError(): ModelError {
  return new ModelError(
    "refused",
    `The model's response is longer than ${limits.modelResponseChars} characters. Set ARCHMAX_MAX_TOKENS to end it sooner.`,
  );
}
