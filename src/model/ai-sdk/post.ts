// The `fetch` that the providers' packages are given. It shares the connections and the proxy settings of chat
// completions, and takes less CPU than Node's own.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { onAbort } from "../../base/abort.js";
import { connectTimeoutMs, dropIdleConnections, transportFor, whenConnected } from "../chat/transport.js";
import { wholeBody } from "./long-texts.js";

/** Posts text, with headers in a plain object, as the packages give them. It follows no redirect, which would hand the key to whoever that names. */
export const post: typeof fetch = async (input, init = {}) => {
  const url = new URL(String(input));
  const body = wholeBody(init);
  const transport = await transportFor(url);
  const headers = { "accept-encoding": "identity", ...(init.headers as Record<string, string>) };
  const request = transport.request(url, { method: "POST", headers, agent: transport.agent });
  const stopListening = onAbort(init.signal ?? undefined, (reason) => request.destroy(reason as Error));
  request.on("close", stopListening);
  // Once the response has begun, its body reports a failure.
  request.on("error", () => {});
  if (!request.reusedSocket) {
    const timer = setTimeout(() => request.destroy(connectTimeoutError()), connectTimeoutMs);
    request.on("close", () => clearTimeout(timer));
    whenConnected(request, url, () => clearTimeout(timer));
  }
  let response: IncomingMessage | undefined;
  try {
    [response] = (await once(request.end(body, "latin1"), "response")) as [IncomingMessage];
    return responseOf(response);
  } catch (cause) {
    request.destroy();
    init.signal?.throwIfAborted();
    // The packages know a network's failure by these words.
    if (!request.reusedSocket || response) throw new TypeError("fetch failed", { cause });
    dropIdleConnections(transport);
    return post(input, init);
  }
};

function responseOf(response: IncomingMessage): Response {
  const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      response.on("data", (chunk) => controller.enqueue(chunk));
      response.on("end", () => controller.close());
      response.on("error", (error) => controller.error(error));
    },
    cancel: () => void response.removeAllListeners("data").removeAllListeners("end").destroy(),
  });
  return new Response(body, { status: response.statusCode, headers });
}

function connectTimeoutError(): Error {
  return Object.assign(new Error(`no connection in ${connectTimeoutMs} ms`), { code: "CONNECT_TIMEOUT" });
}
