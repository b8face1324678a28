import type { Agent, ClientRequest, request } from "node:http";
import { ModelError } from "../errors.js";

export interface Transport {
  request: typeof request;
  agent: Agent;
  proxied: boolean;
}

export const connectTimeoutMs = 10_000;

/** Node unreferences a pooled socket, so it never keeps the process alive; `timeout` closes it in the end. */
const pooling = { keepAlive: true, maxFreeSockets: 1024, timeout: 30_000 };
const proxyVariables = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
const transports = new Map<string, Promise<Transport>>();

/** One pool of connections for each origin. TLS and proxy support are loaded only for an origin that needs them. */
export function transportFor(url: URL): Promise<Transport> {
  let transport = transports.get(url.origin);
  if (!transport) {
    transport = createTransport(url);
    transports.set(url.origin, transport);
  }
  return transport;
}

/** For a request that is not on a kept connection. */
export function whenConnected(request: ClientRequest, { protocol }: URL, listener: () => void): void {
  request.on("socket", (socket) => {
    if (!socket.connecting) listener();
    else socket.once(protocol === "https:" ? "secureConnect" : "connect", listener);
  });
}

/** The server had closed a kept connection, as llama-server does after a stream. The other idle ones are as old. */
export function dropIdleConnections({ agent }: Transport): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

async function createTransport(url: URL): Promise<Transport> {
  const secure = url.protocol === "https:";
  const { request, Agent } = secure ? await import("node:https") : await import("node:http");
  const proxy = await proxyFor(url);
  if (!proxy) return { request, agent: new Agent(pooling), proxied: false };

  const agent = secure
    ? new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, pooling)
    : new (await import("http-proxy-agent")).HttpProxyAgent(proxy, pooling);
  return { request, agent, proxied: true };
}

async function proxyFor(url: URL): Promise<string> {
  if (!proxyVariables.some((name) => process.env[name])) return "";
  const proxy = (await import("proxy-from-env")).getProxyForUrl(url.href);
  if (proxy === "" || (/^https?:/i.test(proxy) && URL.canParse(proxy))) return proxy;
  throw new ModelError(
    "refused",
    `The proxy for ${url.origin} is not an http or https URL. Correct HTTPS_PROXY or HTTP_PROXY, or add the host to NO_PROXY.`,
  );
}
