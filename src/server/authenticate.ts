// Who sent a request: by its token, or by the host's own login.
import { z } from "zod";
import type { Runtime } from "../sdk/runtime.js";
import type { Identity } from "../sdk/server-options.js";
import { SENDER, userNameOf } from "../session/deciders.js";
import { HttpError } from "./http-error.js";
import { isGroup, ROLES, TOKEN_PREFIX, type Tokens } from "./tokens.js";
import { identifyUser, USER_TOKEN_PREFIX } from "./user-tokens.js";

/** Says who sent a request, or throws. */
export type Authenticator = (request: Request) => Promise<Identity>;

const name = z.string().min(1);

const login = z.discriminatedUnion("role", [
  z.object({
    role: z.enum(ROLES),
    name: name.refine((name) => name !== SENDER && !userNameOf(name), "That name is kept for end users"),
    groups: z
      .array(z.string())
      .transform((groups) => groups.filter(isGroup))
      .optional(),
  }),
  z.object({
    role: z.literal("user"),
    name,
    workflow: name,
    trigger: name.optional(),
    variables: z.record(z.string(), z.unknown()).optional(),
  }),
]);

/** `origins` are the sites whose pages may call as an end user. */
export function authenticator(runtime: Runtime, tokens: Tokens, origins: ReadonlySet<string>): Authenticator {
  async function askLogin(request: Request): Promise<Identity | undefined> {
    const { url, method, headers } = request;
    const given = await runtime.options.authenticate?.(new Request(url, { method, headers }));
    if (!given) return undefined;
    const { data: identity, error } = login.safeParse(given);
    if (!identity) {
      throw new TypeError(
        `authenticate must give { name, role, groups? }, { role: "user", name, workflow, variables? } or nothing. ${z.prettifyError(error)}`,
      );
    }
    // A browser adds cookies and Basic credentials to a request that another site has it make.
    const isListed = origins.has(headers.get("origin") ?? "");
    const site = headers.get("sec-fetch-site");
    const isForeign = site === "cross-site" || site === "same-site";
    // A listed site can read the answer too, which it must not do with the cookie of a member of staff.
    const isRefused = isListed ? identity.role !== "user" && site !== "same-origin" : isForeign && method !== "GET";
    if (isRefused && bearerOf(request) === undefined) {
      throw new HttpError("forbidden", "A request made by another site must carry a bearer token.");
    }
    return identity;
  }

  return async (request) => {
    const token = bearerOf(request);
    if (token?.startsWith(USER_TOKEN_PREFIX)) return identifyUser(runtime, token);
    const identity = await (token?.startsWith(TOKEN_PREFIX) ? tokens.identify(token) : askLogin(request));
    if (identity) return identity;
    throw new HttpError(
      "unauthenticated",
      token === undefined
        ? "Send a token as 'Authorization: Bearer <token>'. 'archmax token create' makes one."
        : "The token is not valid. It may have been revoked.",
    );
  };
}

function bearerOf(request: Request): string | undefined {
  return /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}
