// How a route is declared. Its right, its validation, its part of the OpenAPI document and the console's types all
// come from that one declaration.
import type { Context } from "hono";
import type { z } from "zod";
import type { Engine } from "../engine/port.js";
import type { Runtime } from "../sdk/runtime.js";
import type { Identity } from "../sdk/server-options.js";
import type { Trigger } from "../spec/machine.js";
import { demand, type Right } from "./access.js";
import type { Authenticator } from "./authenticate.js";
import type { Catalog } from "./catalog.js";
import type { EndUsers } from "./end-users.js";
import { PublicError } from "./http-error.js";
import type { Intake } from "./intake.js";
import { checked, readBody } from "./read-request.js";
import { type Kind, seesAll, shown } from "./visibility.js";
import type { OpenConnection } from "./webhook-signatures.js";

/** What routes work through. */
export interface Services {
  runtime: Runtime;
  catalog: Catalog;
  engine: Engine;
  intake: Intake;
  authenticate: Authenticator;
  users: EndUsers;
  connections: ReadonlyMap<string, OpenConnection>;
  maxBodyBytes: number;
  /** Aborts when the server begins to drain. */
  draining: AbortSignal;
  report(message: string): void;
}

export interface Contract {
  /** The OpenAPI `operationId`. */
  id: string;
  summary: string;
  /** Checked before the body is read. A route that needs `nothing` takes no token. */
  needs: Right | "nothing";
  /** The row of `visibility.ts` that the answer goes through. Without one, the route is for admins and viewers alone. */
  shows?: Kind;
  query?: z.ZodObject;
  headers?: z.ZodObject;
  body?: z.ZodType;
  /** Each success by status: the schema of its JSON, or else its media type, if it has a body. The handler sets any status but 200. */
  answers: Record<number, z.ZodType | string>;
  /** For a route that each trigger has: what the OpenAPI document says of that trigger's, if it has one. */
  perTrigger?(slug: string, trigger: Trigger): Partial<Contract> | undefined;
}

type ParamsOf<Path> = Path extends `${string}/:${infer Rest}`
  ? (Rest extends `${infer Name}/${string}` ? Name : Rest) | ParamsOf<Rest>
  : never;

type JsonAnswer<Of extends Contract> = z.output<Extract<Of["answers"][keyof Of["answers"]], z.ZodType>>;

/** A request that has passed its route's checks. */
interface Checked<Name, Of extends Contract> {
  identity: Of["needs"] extends "nothing" ? undefined : Identity;
  params: Record<ParamsOf<Name>, string>;
  query: z.output<Of["query"]>;
  headers: z.output<Of["headers"]>;
  body: z.output<Of["body"]>;
  http: Context;
}

/** Gives the answer's JSON, or else a `Response`, whose contents it must put through `visibility.ts` itself. */
type Handler<Name, Of extends Contract> = (
  request: Checked<Name, Of>,
  services: Services,
) => Promise<[JsonAnswer<Of>] extends [never] ? Response : JsonAnswer<Of>>;

export interface Route<Name extends string = string, Of extends Contract = Contract> {
  /** The method and the path, as in `GET /v1/sessions/:id`. A parameter called `path` may hold slashes. */
  name: Name;
  contract: Of;
  answer(http: Context, services: Services): Promise<Response>;
}

/** What a client sends to each route and gets back, by the route's name. */
export type TypesOf<Routes extends Route> = {
  [Each in Routes as Each["name"]]: {
    query: { [Field in keyof z.input<Each["contract"]["query"]>]?: string | number | boolean };
    body: z.input<Each["contract"]["body"]>;
    response: JsonAnswer<Each["contract"]>;
  };
};

export function route<Name extends `${"GET" | "POST" | "PUT" | "DELETE"} /${string}`, Of extends Contract>(
  name: Name,
  contract: Of,
  handle: NoInfer<Handler<Name, Of>>,
): Route<Name, Of> {
  const { needs, shows, query, headers, body } = contract;
  async function answer(http: Context, services: Services): Promise<Response> {
    const { req } = http;
    const identity = needs === "nothing" ? undefined : await admit(http, services, needs, shows);
    // A parameter with an empty value counts as left out, since that is how forms send one.
    const parameters = Object.entries(req.query()).filter(([, value]) => value !== "");
    const named = Object.keys(headers?.shape ?? {}).map((header) => [header, req.header(header)]);
    const request = {
      identity,
      params: req.param(),
      query: query && checked(query, Object.fromEntries(parameters), "query"),
      headers: headers && checked(headers, Object.fromEntries(named), "header"),
      body: body && checked(body, await readBody(req.raw, services.maxBodyBytes), "body"),
      http,
    };
    const result: unknown = await handle(request as Checked<Name, Of>, services);
    if (result instanceof Response) return result;
    if (!identity || !shows) return http.json(result);
    return http.json(shown(shows, result as object, { role: identity.role, catalog: services.catalog }));
  }
  return { name, contract, answer };
}

async function admit(http: Context, { authenticate, users }: Services, needs: Right, shows?: Kind): Promise<Identity> {
  const identity = await authenticate(http.req.raw);
  // For the handler of errors.
  http.set("role", identity.role);
  users.count(identity, http.req.method === "POST" ? "messagesPerMinute" : "readsPerMinute");
  demand(identity, needs);
  if (shows || seesAll(identity.role)) return identity;
  throw new PublicError("forbidden", `The role '${identity.role}' may not use this route.`);
}
