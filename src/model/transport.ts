// The connections to a model's server, which chat completions and the providers' packages share.
import type { Dispatcher } from "undici";
import { ModelError } from "./errors.js";

export interface Posting {
  /** With the query. */
  path: string;
  headers: Record<string, string>;
  /** In parts, which must not change until the request is over. */
  body: readonly Buffer[];
}

/** Gives a response's headers, named in lower case. Most responses need none read. */
export type ReadHeaders = () => Record<string, string>;

/** Hears `onEnd` or `onError` last, and nothing once the request has been dropped. */
export interface ResponseListener {
  onResponse(status: number, headers: ReadHeaders): void;
  onData(chunk: Buffer): void;
  onEnd(): void;
  onError(error: Error, wasConnected: boolean): void;
}

/** Makes a dispatcher of one connection, which is opened with these options. */
type Connect = (options: { timeout: number; signal: AbortSignal }) => Dispatcher;

interface Connection {
  dispatcher: Dispatcher;
  close(): void;
}

/** Up to this size, joining a body's parts costs less than writing each by itself. */
const MOST_COPIED_BYTES = 64_000;
const CONNECT_TIMEOUT_MS = 10_000;
/** An idle connection never keeps the process alive. */
const KEEPING = { keepAliveTimeout: 30_000, keepAliveMaxTimeout: 30_000 };
const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

const transports = new Map<string, Promise<Transport>>();

/** One for each origin. */
export function transportFor(url: URL): Promise<Transport> {
  let transport = transports.get(url.origin);
  if (!transport) {
    transport = createTransport(url);
    transports.set(url.origin, transport);
  }
  return transport;
}

/** Keeps its own idle connections, since a pool would not tell whether a request that failed was on a kept one. */
export class Transport {
  readonly isProxied: boolean;
  readonly #origin: string;
  readonly #connect: Connect;
  #idle: Connection[] = [];

  constructor(origin: string, connect: Connect, isProxied: boolean) {
    this.#origin = origin;
    this.#connect = connect;
    this.isProxied = isProxied;
  }

  /**
   * Follows no redirect, which would hand the key to whoever that names, and sets no limit on a silent server.
   * Returns the function that drops the request, and its connection with it. The listener hears nothing before that.
   */
  post(posting: Posting, listener: ResponseListener): () => void {
    const kept = this.#idle.pop();
    const connection = kept ?? this.#open();
    let stage: "connecting" | "sent" | "answering" | "over" = "connecting";
    let dropRepeat: (() => void) | undefined;

    function drop(): void {
      if (stage !== "over") connection.close();
      stage = "over";
      dropRepeat?.();
    }

    const onFailure = (error: Error): void => {
      const reached = stage;
      drop();
      if (reached === "over") return;
      if (kept && reached !== "answering") {
        // The server had closed a kept connection, as llama-server does after a stream. The other idle ones are as old.
        for (const idle of this.#idle.splice(0)) idle.close();
        dropRepeat = this.post(posting, listener);
      } else listener.onError(error, reached !== "connecting");
    };

    connection.dispatcher.dispatch(requestOf(this.#origin, posting), {
      onConnect() {
        if (stage === "connecting") stage = "sent";
      },
      onHeaders(status, raw) {
        if (stage === "sent" && status >= 200) {
          stage = "answering";
          listener.onResponse(status, () => headersIn(raw));
        }
        return true;
      },
      onData(chunk) {
        if (stage === "answering") listener.onData(chunk);
        return true;
      },
      onComplete: () => {
        if (stage === "over") return;
        stage = "over";
        this.#idle.push(connection);
        listener.onEnd();
      },
      // A request that cannot be sent fails within `dispatch`.
      onError: (error) => queueMicrotask(() => onFailure(error)),
    });
    return drop;
  }

  #open(): Connection {
    // Destroying a dispatcher does not end a socket that is still connecting.
    const closing = new AbortController();
    const dispatcher = this.#connect({ timeout: CONNECT_TIMEOUT_MS, signal: closing.signal });
    const connection = {
      dispatcher,
      close(): void {
        dispatcher.destroy().catch(() => {});
        closing.abort();
      },
    };
    dispatcher.on("disconnect", () => {
      this.#idle = this.#idle.filter((idle) => idle !== connection);
    });
    return connection;
  }
}

function requestOf(origin: string, { path, headers, body: parts }: Posting): Dispatcher.DispatchOptions {
  const length = parts.reduce((total, part) => total + part.length, 0);
  const isCopied = length <= MOST_COPIED_BYTES;
  return {
    origin,
    method: "POST",
    path,
    headers: isCopied ? headers : { ...headers, "content-length": String(length) },
    // undici documents any iterable as a body, though its types leave that out.
    body: isCopied ? Buffer.concat(parts) : (parts as never),
    headersTimeout: 0,
    bodyTimeout: 0,
  };
}

/** `raw` holds each name and then its value. */
function headersIn(raw: Buffer[]): Record<string, string> {
  const texts = raw.map((bytes) => bytes.toString("latin1"));
  return Object.fromEntries(
    texts.flatMap((name, at) => (at % 2 === 0 ? [[name.toLowerCase(), String(texts[at + 1])]] : [])),
  );
}

async function createTransport(url: URL): Promise<Transport> {
  const { origin } = url;
  const uri = await proxyFor(url);
  if (uri) {
    const { ProxyAgent } = await import("undici");
    const options = { ...KEEPING, uri, proxyTunnel: false, connections: 1 };
    return new Transport(origin, (proxyTls) => new ProxyAgent({ ...options, proxyTls }), true);
  }
  // The whole of undici takes three times as long to load.
  const { default: Client } = await import("undici/lib/dispatcher/client.js");
  return new Transport(origin, (connect) => new Client(origin, { ...KEEPING, connect }), false);
}

async function proxyFor(url: URL): Promise<string> {
  if (!PROXY_VARIABLES.some((name) => process.env[name])) return "";
  const proxy = (await import("proxy-from-env")).getProxyForUrl(url.href);
  if (proxy === "" || (/^https?:/i.test(proxy) && URL.canParse(proxy))) return proxy;
  throw new ModelError(
    "refused",
    `The proxy for ${url.origin} is not an http or https URL. Correct HTTPS_PROXY or HTTP_PROXY, or add the host to NO_PROXY.`,
  );
}

/** What a URL's user and password stand for, if it has them. */
export function basicAuthorization({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64")}`;
}
