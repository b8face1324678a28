// The `fetch` that the providers' packages are given. It shares the connections and the proxy settings of chat
// completions, and takes less CPU than Node's own.
import { onAbort } from "../../base/abort.js";
import { basicAuthorization, transportFor } from "../transport.js";
import { wholeBody } from "./long-texts.js";

/** Posts text, with headers in a plain object and named in lower case, as the packages give them. */
export const post: typeof fetch = async (input, init = {}) => {
  const url = new URL(String(input));
  const transport = await transportFor(url);
  const login = basicAuthorization(url);
  const headers = { "accept-encoding": "identity", ...(login && { authorization: login }), ...init.headers };
  const posting = {
    path: url.pathname + url.search,
    headers: headers as Record<string, string>,
    body: [wholeBody(init)],
  };

  return new Promise((resolve, reject) => {
    let body: ReadableStreamDefaultController<Uint8Array> | undefined;
    let stopListening = (): void => {};
    function fail(error: unknown): void {
      stopListening();
      drop();
      body?.error(error);
      reject(error);
    }

    const drop = transport.post(posting, {
      onResponse(status, received) {
        const stream = new ReadableStream<Uint8Array>({
          start(controller) {
            body = controller;
          },
          cancel: fail,
        });
        resolve(new Response(stream, { status, headers: received() }));
      },
      onData: (chunk) => body?.enqueue(chunk),
      onEnd() {
        stopListening();
        body?.close();
      },
      // The packages know a network's failure by these words.
      onError: (cause) => fail(new TypeError("fetch failed", { cause })),
    });
    stopListening = onAbort(init.signal ?? undefined, fail);
  });
};
