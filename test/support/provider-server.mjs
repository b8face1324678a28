// One server on loopback that speaks every provider's API, and refuses what that provider would.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { APIS, signatureOf } from "./provider-apis.mjs";

/**
 * `think(request)` gives an answer, or `{ status, message, headers? }` to fail with. A request is a `Reading` with its
 * `api`, `model`, `state`, `body`, `headers` and `url`, and once accepted its `answer`. Unless `reasons` is false, each
 * answer has reasoning that is signed over the request. `rules` may be changed while the server runs.
 */
export async function startProviders(think, { reasons = true, ...rules } = {}) {
  const accepted = [];
  const refused = [];

  async function respond(incoming, response) {
    const { pathname } = new URL(incoming.url, "http://127.0.0.1");
    const [api, { read, write, stale }] = Object.entries(APIS).find(([, { path }]) => path.test(pathname));
    const body = await json(incoming);
    const reading = read(body, rules);
    const model = `${body.model ?? pathname} ${rules.account}`;
    const state = [...reading.instructions.join("\n").matchAll(/# Current state: ([\w-]+)/g)].at(-1)?.[1];
    const request = { ...reading, api, model: body.model, state, body, headers: incoming.headers, url: incoming.url };
    const isStale = reading.signatures.some(([index, found]) => found !== signatureOf(model, reading, index));
    const broken = reading.broken || (isStale && stale);
    const answer = broken ? { status: 400, message: broken } : await think(request);
    if (answer.status) {
      const { status, message, headers } = answer;
      refused.push(message);
      const error = { code: status, status: "FAILED", type: "invalid_request_error", message };
      response.writeHead(status, { "content-type": "application/json", ...headers });
      return response.end(JSON.stringify(api === "bedrock" ? { message } : { type: "error", error }));
    }
    accepted.push({ ...request, answer });
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(write(answer, reasons ? signatureOf(model, reading) : undefined, accepted.length));
  }

  const server = createServer((incoming, response) =>
    respond(incoming, response).catch((error) => response.writeHead(400).end(`The test server failed: ${error.stack}`)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return {
    url,
    rules,
    accepted,
    refused,
    /** Points every built-in provider here. */
    env: {
      ANTHROPIC_API_KEY: "anthropic-key",
      ANTHROPIC_BASE_URL: url,
      OPENAI_API_KEY: "openai-key",
      OPENAI_BASE_URL: url,
      GOOGLE_GENERATIVE_AI_API_KEY: "google-key",
      GOOGLE_GENERATIVE_AI_BASE_URL: url,
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
