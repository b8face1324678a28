// API tokens. Only a token's SHA-256 is stored: it has 256 random bits, so a slow hash would add nothing.
import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { InvalidInputError } from "../base/errors.js";
import { quoted } from "../base/text.js";
import type { NamedIdentity, NamedRole } from "../sdk/server-options.js";
import { SENDER } from "../session/deciders.js";
import type { ValueStore } from "../store/port.js";

export interface TokenInfo extends NamedIdentity {
  createdAt: string;
}

export interface Tokens {
  /** Gives the token, which cannot be had again. */
  create(name: string, role: NamedRole, options?: { groups?: string[] }): Promise<string>;
  /** Makes an admin's token if there is none at all. */
  createFirst(): Promise<string | undefined>;
  list(): Promise<TokenInfo[]>;
  revoke(name: string): Promise<void>;
  identify(token: string): Promise<NamedIdentity | undefined>;
}

interface StoredToken extends TokenInfo {
  hash: string;
}

export const ROLES: readonly NamedRole[] = ["caller", "approver", "viewer", "admin"];
export const FIRST_ADMIN = "admin";
export const TOKEN_PREFIX = "amx_";

const SPACE = "tokens";
const KEY_CHARS = 16;
const TOKEN = new RegExp(`^${TOKEN_PREFIX}([0-9a-f]{${KEY_CHARS}})_[0-9a-f]{64}$`);
/** The colon is kept for the principals of schedules and webhooks. */
const NAME = /^(?!\s)[^\p{C}:]{1,200}(?<!\s)$/u;

export const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");
/** A token carries the key of its name, so that one read finds it and one swap keeps names unique. */
const keyOf = (name: string): string => sha256(name).slice(0, KEY_CHARS);

export function isGroup(group: unknown): boolean {
  return typeof group === "string" && group.trim() !== "" && group !== SENDER;
}

/** Tells a name's token from an earlier or later one of that name. Nothing if the name has no token. */
export async function fingerprintOf(values: ValueStore, name: string): Promise<string | undefined> {
  const stored = await values.get(SPACE, keyOf(name));
  return stored && sha256(stored);
}

export function openTokens(values: ValueStore): Tokens {
  async function mint(name: string, role: NamedRole, groups?: string[]): Promise<string | undefined> {
    const token = `${TOKEN_PREFIX}${keyOf(name)}_${randomBytes(32).toString("hex")}`;
    const stored: StoredToken = { name, role, groups, createdAt: new Date().toISOString(), hash: sha256(token) };
    return (await values.swap(SPACE, keyOf(name), undefined, JSON.stringify(stored))) ? token : undefined;
  }

  async function list(): Promise<TokenInfo[]> {
    return (await values.entries(SPACE))
      .map(([, value]): StoredToken => JSON.parse(value))
      .map(({ hash: _, ...info }) => info)
      .sort((left, right) => (left.name < right.name ? -1 : 1));
  }

  return {
    async create(name, role, { groups = [] } = {}) {
      if (!NAME.test(name) || name === SENDER) {
        throw new InvalidInputError(
          `${JSON.stringify(name)} cannot name a token. Use 1 to 200 visible characters and no colon, as in dana@example.com.`,
        );
      }
      if (!ROLES.includes(role)) {
        throw new InvalidInputError(
          `A token cannot have the role '${role}'. Use ${quoted(ROLES)}. POST /v1/user-tokens makes a user's.`,
        );
      }
      const odd = groups.find((group) => !isGroup(group));
      if (odd !== undefined)
        throw new InvalidInputError(`${JSON.stringify(odd)} cannot name a group. Use a name such as finance.`);
      const token = await mint(name, role, groups.length > 0 ? groups : undefined);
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
      const { name, role, groups, hash }: StoredToken = JSON.parse(stored);
      return timingSafeEqual(Buffer.from(hash), Buffer.from(sha256(token)))
        ? { name, role, ...(groups && { groups }) }
        : undefined;
    },
  };
}
