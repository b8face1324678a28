import type { ErrorBody, Issue, Routes } from "../../src/server/index.js";
import { Store } from "../store.js";
import { token } from "./token.js";

/** False from a request that got no answer until the next that does. */
export const reachable = new Store(true);

/** What a proxy answers when the server behind it is down, and the server itself while it stops. */
const GONE = [502, 503, 504];

export class ApiError extends Error {
  /** Zero when no answer came. */
  readonly status: number;
  readonly issues: Issue[];

  constructor(status: number, message: string, issues: Issue[] = []) {
    super(message);
    this.status = status;
    this.issues = issues;
  }
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : undefined;
}

/** Whether asking again would get the same answer. */
export function isRefusal(error: unknown): boolean {
  const status = statusOf(error) ?? 0;
  return status >= 400 && status < 500;
}

export interface Call<Route extends keyof Routes> {
  params?: Record<string, string>;
  query?: Routes[Route]["query"];
  body?: Routes[Route]["body"];
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Beside the page, so that it holds behind any path prefix. */
export function addressOf(path: string): URL {
  return new URL(`.${path}`, location.href);
}

/** Rejects with an `ApiError` unless the answer is a success. */
export async function request<Route extends keyof Routes>(route: Route, call: Call<Route> = {}): Promise<Response> {
  const { params = {}, query, body, headers, signal } = call;
  const [method, pattern = ""] = route.split(" ");
  const path = pattern.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(params[name] ?? ""));
  const url = addressOf(path);
  for (const [name, value] of Object.entries(query ?? {})) if (value) url.searchParams.set(name, String(value));

  const bearer = token.get();
  const response = await fetch(url, {
    method,
    signal,
    body: JSON.stringify(body),
    headers: {
      ...(bearer !== null && { authorization: `Bearer ${encodeURI(bearer)}` }),
      ...(body !== undefined && { "content-type": "application/json" }),
      ...headers,
    },
  }).catch(() => {
    signal?.throwIfAborted();
    reachable.set(false);
    throw new ApiError(0, "The server cannot be reached. Check that it is running, and your connection.");
  });

  reachable.set(!GONE.includes(response.status));
  if (response.ok) return response;
  const failure: Partial<ErrorBody> | undefined = await response.json().catch(() => undefined);
  const message = failure?.error?.message ?? `The server answered with the status ${response.status}.`;
  throw new ApiError(response.status, message, failure?.error?.issues);
}

/** Rejects unless the server knows this token. */
export async function checkToken(given: string): Promise<void> {
  await api("GET /v1/me", { headers: { authorization: `Bearer ${encodeURI(given)}` } });
}

export async function api<Route extends keyof Routes>(
  route: Route,
  call?: Call<Route>,
): Promise<Routes[Route]["response"]> {
  return (await request(route, call)).json();
}
