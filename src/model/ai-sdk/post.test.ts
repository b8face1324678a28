import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { post } from "./post.js";

async function serve(handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

it("sends the text and the headers, and gives the status, the headers and the body", async () => {
  const { url } = await serve(async (request, response) => {
    const said = `${request.method} ${request.url} ${request.headers["x-key"]} ${await text(request)}`;
    response.writeHead(429, { "retry-after": "3" }).end(said);
  });
  const response = await post(`${url}/v1?a=b`, { headers: { "X-Key": "k" }, body: "naïve 😀" });
  expect([response.status, response.headers.get("retry-after")]).toEqual([429, "3"]);
  expect(await response.text()).toBe("POST /v1?a=b k naïve 😀");
});

it("goes on with a new connection when the server closes a kept one, but not when it closes a new one", async () => {
  const answered = new Set();
  let requests = 0;
  const { url } = await serve(({ socket }, response) => {
    if (++requests > 3 || answered.has(socket)) return socket.destroy();
    answered.add(socket);
    response.end("ok");
  });
  const ask = async () => (await post(url, { body: "" })).text();
  expect([await ask(), await ask(), requests]).toEqual(["ok", "ok", 3]);
  await expect(ask()).rejects.toThrow("fetch failed");
  expect(requests).toBe(5);
});

it("names the cause when nothing listens", async () => {
  const { url, close } = await serve(() => {});
  close();
  await expect(post(url, { body: "" })).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
});

it.each(["the caller aborts", "the server drops it"])("fails a body and closes its connection when %s", async (why) => {
  let open!: ServerResponse;
  const { url } = await serve((_, response) => {
    open = response;
    response.write("part");
  });
  const controller = new AbortController();
  const response = await post(url, { body: "", signal: controller.signal });
  const closed = once(open, "close");
  if (why === "the caller aborts") controller.abort();
  else open.destroy();
  await expect(response.text()).rejects.toThrow();
  await closed;
});

it("goes through the proxy that the environment names", async () => {
  const proxy = await serve((request, response) => response.end(`proxied ${request.url}`));
  const { url } = await serve((_, response) => response.end("direct"));
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ["http_proxy", "npm_config_http_proxy"]) vi.stubEnv(name, proxy.url);
  for (const name of ["no_proxy", "NO_PROXY", "npm_config_no_proxy"]) vi.stubEnv(name, "");
  expect(await (await post(`${url}/v1`, { body: "" })).text()).toBe(`proxied ${url}/v1`);
});
