// The tokens that a caller makes for its end users. A browser holds one, so it is opaque: its variables stay in the
// store, under its hash.
import { randomBytes } from "node:crypto";
import { USER_TOKENS } from "../runtime/care/removal.js";
import type { Runtime } from "../sdk/runtime.js";
import type { UserIdentity } from "../sdk/server-options.js";
import { HttpError } from "./http-error.js";
import { fingerprintOf, sha256, TOKEN_PREFIX } from "./tokens.js";

export const USER_TOKEN_PREFIX = `${TOKEN_PREFIX}user_`;

type IssuedUser = UserIdentity & { issuer: string };

interface StoredUserToken {
  user: IssuedUser;
  expiresAt: number;
  /** Of the issuer's own token, if it has one. Revoking that revokes this. */
  issuerFingerprint?: string;
}

const nowOf = ({ options }: Runtime): number => Number(options.clock?.() ?? Date.now());

export async function createUserToken(
  runtime: Runtime,
  user: IssuedUser,
  ttlMs: number,
): Promise<{ token: string; expiresAt: string }> {
  const { values } = runtime.store;
  const token = USER_TOKEN_PREFIX + randomBytes(32).toString("hex");
  const expiresAt = nowOf(runtime) + ttlMs;
  const stored: StoredUserToken = { user, expiresAt, issuerFingerprint: await fingerprintOf(values, user.issuer) };
  await values.swap(USER_TOKENS, sha256(token), undefined, JSON.stringify(stored));
  return { token, expiresAt: new Date(expiresAt).toISOString() };
}

export async function identifyUser(runtime: Runtime, token: string): Promise<UserIdentity> {
  const { values } = runtime.store;
  const refusal = (why: string): HttpError => new HttpError("unauthenticated", `${why} Ask the site for a new one.`);
  const stored = await values.get(USER_TOKENS, sha256(token));
  if (stored === undefined) throw refusal("The token is not one of this server's, or has expired.");
  const { user, expiresAt, issuerFingerprint }: StoredUserToken = JSON.parse(stored);
  if (expiresAt <= nowOf(runtime)) throw refusal("The token has expired.");
  if (issuerFingerprint && issuerFingerprint !== (await fingerprintOf(values, user.issuer))) {
    throw refusal("The token has been revoked.");
  }
  return user;
}

export async function removeExpiredUserTokens(runtime: Runtime): Promise<void> {
  const { values } = runtime.store;
  for (const [hash, stored] of await values.entries(USER_TOKENS)) {
    const { expiresAt }: StoredUserToken = JSON.parse(stored);
    if (expiresAt <= nowOf(runtime)) await values.swap(USER_TOKENS, hash, stored, undefined);
  }
}
