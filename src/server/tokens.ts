// Who sent a request: by its token, or by the host's own login.
// Only a token's SHA-256 is stored: it has 256 random bits, so a slow hash would add nothing.
import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { InvalidInputError } from "../base/errors.js";
import { quoted } from "../base/text.js";
import type { Identity, Role, ServerConfig } from "../sdk/server-options.js";
import type { ValueStore } from "../store/port.js";
import { HttpError } from "./http-error.js";

export interface TokenInfo extends Identity {
  createdAt: string;
}

export interface Tokens {
  /** Gives the token, which cannot be had again. */
  create(name: string, role: Role): Promise<string>;
  /** Makes an admin's token if there is none at all. */
  createFirst(): Promise<string | undefined>;
  list(): Promise<TokenInfo[]>;
  revoke(name: string): Promise<void>;
  identify(token: string): Promise<Identity | undefined>;
}

interface StoredToken extends TokenInfo {
  hash: string;
}

export const ROLES: readonly Role[] = ["caller", "approver", "admin"];
export const FIRST_ADMIN = "admin";
const TOKEN_PREFIX = "amx_";

const SPACE = "tokens";
const KEY_CHARS = 16;
const TOKEN = new RegExp(`^${TOKEN_PREFIX}([0-9a-f]{${KEY_CHARS}})_[0-9a-f]{64}$`);
/** The colon is kept for the principals of schedules and webhooks. */
const NAME = /^(?!\s)[^\p{C}:]{1,200}(?<!\s)$/u;

const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");
/** A token carries the key of its name, so that one read finds it and one swap keeps names unique. */
const keyOf = (name: string): string => sha256(name).slice(0, KEY_CHARS);

export function openTokens(values: ValueStore): Tokens {
  async function mint(name: string, role: Role): Promise<string | undefined> {
    const token = `${TOKEN_PREFIX}${keyOf(name)}_${randomBytes(32).toString("hex")}`;
    const stored: StoredToken = { name, role, createdAt: new Date().toISOString(), hash: sha256(token) };
    return (await values.swap(SPACE, keyOf(name), undefined, JSON.stringify(stored))) ? token : undefined;
  }

  async function list(): Promise<TokenInfo[]> {
    return (await values.entries(SPACE))
      .map(([, value]): StoredToken => JSON.parse(value))
      .map(({ name, role, createdAt }) => ({ name, role, createdAt }))
      .sort((left, right) => (left.name < right.name ? -1 : 1));
  }

  return {
    async create(name, role) {
      if (!NAME.test(name)) {
        throw new InvalidInputError(
          `${JSON.stringify(name)} cannot name a token. Use 1 to 200 visible characters and no colon, as in dana@example.com.`,
        );
      }
      if (!ROLES.includes(role)) throw new InvalidInputError(`There is no role '${role}'. Use ${quoted(ROLES)}.`);
      const token = await mint(name, role);
      if (token) return token;
      throw new InvalidInputError(`There is a token named '${name}' already. Revoke it first, or use another name.`);
    },
    createFirst: async () => ((await list()).length === 0 ? mint(FIRST_ADMIN, "admin") : undefined),
    list,
    async revoke(name) {
      const stored = await values.get(SPACE, keyOf(name));
      if (stored === undefined || !(await values.swap(SPACE, keyOf(name), stored, undefined))) {
        throw new InvalidInputError(`There is no token named '${name}'. 'archmax token list' shows them.`);
      }
    },
    async identify(token) {
      const key = TOKEN.exec(token)?.[1];
      const stored = key && (await values.get(SPACE, key));
      if (!stored) return undefined;
      const { name, role, hash }: StoredToken = JSON.parse(stored);
      return timingSafeEqual(Buffer.from(hash), Buffer.from(sha256(token))) ? { name, role } : undefined;
    },
  };
}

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
