import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { basicAuthorization, transportFor } from "./transport.js";

async function serve(handle?) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(server, { host: `127.0.0.1:${server.address().port}` });
}

/** Gives all that the listener hears, once it has heard the last. */
async function post(url: string, headers = {}, body = [Buffer.from("{}")]) {
  const transport = await transportFor(new URL(url));
  const heard = [];
  return new Promise((resolve) => {
    transport.post(
      { path: "/", headers, body },
      {
        onResponse: (status, read) => heard.push(status, read()["x-said"]),
        onData: (chunk) => heard.push(String(chunk)),
        onEnd: () => resolve(heard),
        onError: ({ message }, wasConnected) => resolve([...heard, message, wasConnected]),
      },
    );
  });
}

/** A proxy, and an https URL whose server is reached only through it. */
async function proxyThat(onTunnel) {
  const [proxy, target] = [await serve(), await serve()];
  const asked = [];
  proxy.on("connect", (request, socket) => {
    asked.push([request.url, request.headers["proxy-authorization"]]);
    onTestFinished(() => void socket.destroy());
    onTunnel(socket.on("error", () => {}));
  });
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ["https_proxy", "npm_config_https_proxy"]) vi.stubEnv(name, `http://ann:p%40ss@${proxy.host}`);
  for (const name of ["no_proxy", "NO_PROXY", "npm_config_no_proxy"]) vi.stubEnv(name, "");
  return { asked, host: target.host, url: `https://${target.host}` };
}

test("early hints are passed over, and a header is found in any letter case", async () => {
  const { host } = await serve((_, response) => {
    response.writeEarlyHints({ link: "</a>; rel=preload" });
    response.writeHead(200, { "X-Said": "yes" }).end("whole");
  });
  expect(await post(`http://${host}`)).toEqual([200, "yes", "whole"]);
});

test("a connection that the server says it will close is not taken for a kept one", async () => {
  let requests = 0;
  const { host } = await serve(({ socket }, response) => {
    if (++requests > 1) socket.destroy();
    else response.setHeader("connection", "close").end();
  });
  await post(`http://${host}`);
  await new Promise((resume) => setTimeout(resume, 50));
  expect([await post(`http://${host}`), requests]).toEqual([[expect.any(String), true], 2]);
});

test.each([10, 3_000_000])("parts of %i bytes arrive whole, also when a kept connection is closed", async (size) => {
  const answered = new Set();
  const parts = ["a", "b", "c"].map((letter) => Buffer.alloc(size, letter));
  const { host } = await serve(async (request, response) => {
    if (answered.has(request.socket)) return request.socket.destroy();
    answered.add(request.socket);
    response.setHeader("x-said", request.headers["content-length"]).end(`${(await text(request)) === parts.join("")}`);
  });
  for (const _connection of ["new", "kept"]) {
    expect(await post(`http://${host}`, {}, parts)).toEqual([200, `${3 * size}`, "true"]);
  }
});

test("a header that cannot be sent fails the request, with nothing sent", async () => {
  const handle = vi.fn();
  const { host } = await serve(handle);
  expect(await post(`http://${host}`, { "x-key": "a\r\nx-other: b" })).toEqual(["invalid x-key header", false]);
  expect(handle).not.toHaveBeenCalled();
});

test("a proxy is given its own login, and then nothing but TLS", async () => {
  let first: Buffer;
  const { asked, host, url } = await proxyThat((socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.once("data", (bytes) => {
      first = bytes;
      socket.destroy();
    });
  });
  await post(url, { authorization: "Bearer secret" });
  expect(asked).toEqual([[host, `Basic ${btoa("ann:p@ss")}`]]);
  const handshake = 22;
  expect([first[0], first.includes("secret")]).toEqual([handshake, false]);
});

test.each([
  ["refuses", (socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n")],
  ["hangs up", (socket) => socket.destroy()],
])("a proxy that %s is asked once", async (_, onTunnel) => {
  const { asked, url } = await proxyThat(onTunnel);
  expect([await post(url), asked.length]).toEqual([[expect.any(String), false], 1]);
});

test("a request that is dropped while its proxy is silent leaves no connection", async () => {
  let ended: Promise<unknown>;
  const { asked, url } = await proxyThat((socket) => {
    ended = once(socket.resume(), "end");
  });
  const listener = { onResponse: vi.fn(), onData: vi.fn(), onEnd: vi.fn(), onError: vi.fn() };
  const drop = (await transportFor(new URL(url))).post({ path: "/", headers: {}, body: [] }, listener);
  await vi.waitFor(() => expect(asked).toHaveLength(1));
  drop();
  await ended;
  expect(listener.onError).not.toHaveBeenCalled();
});

test("a URL's login is decoded before it is sent", () => {
  expect(basicAuthorization(new URL("http://z%C3%B6:a%3Ab@host"))).toBe(
    `Basic ${Buffer.from("zö:a:b").toString("base64")}`,
  );
  expect(basicAuthorization(new URL("http://host"))).toBeUndefined();
});
