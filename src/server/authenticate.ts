import type { Identity, ServerConfig } from "../sdk/server-options.js";
import { HttpError } from "./http-error.js";
import { ROLES, TOKEN_PREFIX, type Tokens } from "./tokens.js";

/** Says who sent a request, or throws. */
export type Authenticator = (request: Request) => Promise<Identity>;

export function authenticator(tokens: Tokens, hook: ServerConfig["authenticate"]): Authenticator {
  async function askHook(request: Request): Promise<Identity | undefined> {
    const { url, method, headers } = request;
    const identity = await hook?.(new Request(url, { method, headers }));
    if (!identity) return undefined;
    const { name, role } = identity;
    if (typeof name !== "string" || name === "" || !ROLES.includes(role)) {
      throw new TypeError(`authenticate must give { name, role } or nothing. The roles are ${ROLES.join(", ")}.`);
    }
    // A browser adds cookies and Basic credentials to a request that another site has it make.
    const site = headers.get("sec-fetch-site");
    if (method !== "GET" && (site === "cross-site" || site === "same-site") && bearerOf(request) === undefined) {
      throw new HttpError("forbidden", "A request made by another site must carry a bearer token.");
    }
    return { name, role };
  }

  return async (request) => {
    const token = bearerOf(request);
    const identity = await (token?.startsWith(TOKEN_PREFIX) ? tokens.identify(token) : askHook(request));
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
