import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { ConfigurationError, messageOf } from "../base/errors.js";
import type { Server } from "./create-server.js";

export interface Listener {
  /** With the port that was really bound, and no slash at the end. */
  url: string;
  /** Drains the server, and then closes its connections. */
  close: Server["close"];
}

const DEFAULT_PORT = 8787;
const DEFAULT_HOST = "127.0.0.1";

/** Longer than the 60 s for which common proxies keep an idle connection, so that they are the ones to close it. */
const KEEP_ALIVE_MS = 65_000;
const BACKLOG = 4_096;
/** For the last answers to reach slow clients. */
const FLUSH_MS = 1_000;

/** Puts a server on a port. Port 0 takes any that is free. */
export async function listen(
  server: Server,
  { port = DEFAULT_PORT, host = DEFAULT_HOST }: { port?: number; host?: string } = {},
): Promise<Listener> {
  // Host tools and model providers share this process, and must find the real Request and Response.
  const handler = getRequestListener((request) => server.fetch(request), { overrideGlobalObjects: false });
  const http = createHttpServer({ keepAliveTimeout: KEEP_ALIVE_MS }, handler);
  try {
    await once(http.listen({ port, host, backlog: BACKLOG }), "listening");
  } catch (cause) {
    throw new ConfigurationError(
      `Could not listen on ${host}:${port} (${messageOf(cause)}). Choose another --port or --host.`,
      { cause },
    );
  }

  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(http.address() as AddressInfo).port}`,
    async close(options) {
      await server.close(options);
      const timer = setTimeout(() => http.closeAllConnections(), FLUSH_MS);
      await new Promise((resolve) => http.close(resolve));
      clearTimeout(timer);
    },
  };
}
