import { StringDecoder } from "node:string_decoder";
import { after, onAbort } from "../../base/abort.js";
import { messageOf } from "../../base/errors.js";
import { limits } from "../../base/limits.js";
import { ModelError } from "../errors.js";
import type { AnswerOptions, ModelAnswer, ModelRequest } from "../port.js";
import { providerError, quotable, silenceError } from "../provider-error.js";
import type { Posting, ReadHeaders, Transport } from "../transport.js";
import { AnswerReader } from "./answer-reader.js";

export interface Endpoint extends Omit<Posting, "body"> {
  url: URL;
  apiKey: string | undefined;
  idleTimeoutMs: number;
}

/** How long a server gets for what is good to have: the usage after a finish reason, or the body of an error. */
const lingerMs = 5000;
/** How long a server gets to end its response after `[DONE]`, which lets the connection be used again. */
const closingMs = 100;
const longestErrorBody = 1_000_000;

/** What is made of a response's text. Each method throws what is wrong. */
interface Reading {
  add(text: string): void;
  finish(): ModelAnswer;
  /** Gives the outcome if the response stops short with `error`. */
  salvage(error: ModelError): ModelAnswer;
}

/** One request and its response. However it ends, the connection is back in the pool or closed. */
export function exchange(
  endpoint: Endpoint,
  transport: Transport,
  body: Posting["body"],
  asked: ModelRequest,
  { signal, onText }: AnswerOptions,
): Promise<ModelAnswer> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const { path, headers, apiKey, idleTimeoutMs } = endpoint;
    const decoder = new StringDecoder();
    let reading: Reading | undefined;
    let timer: NodeJS.Timeout | undefined;
    let stopClosing: (() => void) | undefined;
    const giveUp = (): void => breakOff(silenceError(idleTimeoutMs));

    function settle(outcome: () => ModelAnswer): void {
      clearTimeout(timer);
      stopClosing?.();
      stopListening();
      drop();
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
    }

    function breakOff(error: ModelError): void {
      const begun = reading;
      if (begun) settle(() => begun.salvage(error));
      else fail(error);
    }

    function allowSilence(ms: number): void {
      clearTimeout(timer);
      timer = setTimeout(giveUp, Math.min(ms, idleTimeoutMs));
    }

    function readFailure(status: number, headers: ReadHeaders): Reading {
      let body = "";
      // The status stands even if the body never arrives whole.
      const finish = (): never => {
        throw providerError({ status, headers: headers(), body }, apiKey);
      };
      allowSilence(lingerMs);
      function add(text: string): void {
        body += text;
        if (body.length > longestErrorBody) finish();
      }
      return { add, finish, salvage: finish };
    }

    function readAnswer(headers: ReadHeaders): Reading {
      const reader = new AnswerReader(asked, onText, (body) => providerError({ headers: headers(), body }, apiKey));
      let length = 0;
      return {
        add(text) {
          length += text.length;
          if (length > limits.modelResponseChars) throw tooLongError();
          if (!reader.feed(text) || signal.aborted) return;
          if (reader.done) stopClosing ??= after(closingMs, giveUp);
          else if (reader.finished) allowSilence(lingerMs);
          else timer?.refresh();
        },
        finish: () => reader.finish(),
        salvage(error) {
          if (reader.finished || reader.done) return reader.finish();
          throw error;
        },
      };
    }

    const stopListening = onAbort(signal, fail);
    allowSilence(idleTimeoutMs);
    const drop = transport.post(
      { path, headers, body },
      {
        onResponse(status, received) {
          reading = status < 300 ? readAnswer(received) : readFailure(status, received);
        },
        onData(chunk) {
          try {
            reading?.add(decoder.write(chunk));
          } catch (error) {
            fail(error);
          }
        },
        onEnd: () => settle(() => (reading as Reading).finish()),
        onError(error: NodeJS.ErrnoException, wasConnected) {
          const cause = quotable(messageOf(error) || String(error.code), apiKey);
          breakOff(wasConnected ? droppedError(cause) : unreachableError(endpoint, transport, cause));
        },
      },
    );
  });
}

function unreachableError({ url, apiKey }: Endpoint, { isProxied }: Transport, cause: string): ModelError {
  // The URL's user, password and query may be credentials.
  const shown = quotable(url.origin + url.pathname, apiKey);
  const remedy = isProxied ? "HTTPS_PROXY, HTTP_PROXY and NO_PROXY" : "that the server is running";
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
