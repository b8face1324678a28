// Whether a webhook comes from the sender of its connection, by each maker's own scheme.
import { createHmac, timingSafeEqual } from "node:crypto";
import { verify as verifyGitHub } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import { ConfigurationError, messageOf } from "../base/errors.js";
import { quoted } from "../base/text.js";
import type { Connection, OwnConnection, SignedConnection } from "../sdk/server-options.js";
import type { Environment } from "../workspace/config.js";
import { HttpError } from "./http-error.js";

/** Throws unless the sender signed this body. Gives the id that each retry of the delivery has, if it knows of one. */
type Verify = (body: Buffer, headers: Headers) => Promise<string | undefined>;

export interface OpenConnection {
  /** Absent when the host verifies for itself. */
  type?: SignedConnection["type"];
  verify: Verify;
}

/** As Stripe, Slack and Standard Webhooks all advise. */
const TOLERANCE_SECONDS = 300;
const MISMATCH = "The signature does not match";

const SCHEMES: Record<SignedConnection["type"], (secret: string) => Verify> = {
  "standard-webhooks"(secret) {
    const webhook = new Webhook(secret);
    return async (body, headers) => {
      const prefix = headers.has("webhook-signature") ? "webhook" : "svix";
      const read = (name: string): string => headers.get(`${prefix}-${name}`) ?? "";
      const signed = Object.fromEntries(
        ["id", "timestamp", "signature"].map((name) => [`webhook-${name}`, read(name)]),
      );
      try {
        webhook.verify(body, signed, { jsonParse: false });
      } catch (error) {
        throw unsigned(messageOf(error));
      }
      return read("id");
    };
  },

  github: (secret) => async (body, headers) => {
    const signature = headers.get("x-hub-signature-256");
    if (!signature || body.length === 0) throw unsigned("It needs a body and an X-Hub-Signature-256 header");
    if (!(await verifyGitHub(secret, body.toString(), signature))) throw unsigned(MISMATCH);
    return headers.get("x-github-delivery") || undefined;
  },

  stripe: (secret) => async (body, headers) => {
    const parts = (headers.get("stripe-signature") ?? "").split(",").map((part) => part.trim().split("="));
    const valuesOf = (key: string): string[] => parts.flatMap(([name, value = ""]) => (name === key ? value : []));
    const [timestamp] = valuesOf("t");
    if (!timestamp) throw unsigned("It needs a Stripe-Signature header");
    // While a secret is being rolled, there is one signature for each.
    checkSigned(hmac(secret, `${timestamp}.`, body), valuesOf("v1"), timestamp);
    return undefined;
  },

  slack: (secret) => async (body, headers) => {
    const [signature, timestamp] = [headers.get("x-slack-signature"), headers.get("x-slack-request-timestamp")];
    if (!signature || !timestamp)
      throw unsigned("It needs the headers X-Slack-Signature and X-Slack-Request-Timestamp");
    checkSigned(`v0=${hmac(secret, `v0:${timestamp}:`, body)}`, [signature], timestamp);
    return undefined;
  },
};

function hmac(secret: string, prefix: string, body: Buffer): string {
  return createHmac("sha256", secret).update(prefix).update(body).digest("hex");
}

function checkSigned(expected: string, signatures: string[], timestamp: string): void {
  const wanted = Buffer.from(expected);
  const matches = (given: Buffer): boolean => given.length === wanted.length && timingSafeEqual(given, wanted);
  if (!signatures.some((signature) => matches(Buffer.from(signature)))) throw unsigned(MISMATCH);
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS)) {
    throw unsigned("Its timestamp is more than 5 minutes from this server's clock");
  }
}

/** Only a plain yes counts, and what the function throws is not passed on: it may quote the right signature. */
function ownScheme(connection: OwnConnection): Verify {
  return async (body, headers) => {
    let verdict: unknown;
    try {
      verdict = await connection.verify({ body: Buffer.from(body), headers });
    } catch {
      throw unsigned("The connection's verify function threw");
    }
    if (verdict === true) return undefined;
    const { deliveryId } = Object(verdict);
    if (typeof deliveryId === "string" && deliveryId !== "") return deliveryId;
    throw unsigned("The connection's verify function gave neither true nor { deliveryId }");
  };
}

function unsigned(reason: string): HttpError {
  return new HttpError("unauthenticated", `The webhook could not be verified. ${reason}.`);
}

export function openConnections(
  connections: Record<string, Connection>,
  env: Environment,
): Map<string, OpenConnection> {
  return new Map(Object.entries(connections).map(([name, connection]) => [name, open(name, connection ?? {}, env)]));
}

function open(name: string, connection: Connection, env: Environment): OpenConnection {
  const unusable = (why: string): Error => new ConfigurationError(`The connection '${name}' cannot be used. ${why}`);
  if (connection.verify !== undefined) {
    if (typeof connection.verify !== "function") throw unusable("Its verify must be a function.");
    if (Object.hasOwn(SCHEMES, connection.type ?? "")) throw unusable("Give it a type or a verify function, not both.");
    return { verify: ownScheme(connection) };
  }
  const { type, secretEnv, secret = env[secretEnv ?? ""] } = connection;
  if (!Object.hasOwn(SCHEMES, type)) {
    throw unusable(`Its type must be one of ${quoted(Object.keys(SCHEMES))}, or it must have a verify function.`);
  }
  if (typeof secret !== "string" || secret === "") {
    throw unusable(secretEnv ? `Set ${secretEnv} in the environment or in .env.` : "Give it a secret or a secretEnv.");
  }
  try {
    return { type, verify: SCHEMES[type](secret) };
  } catch {
    throw unusable("Its secret must be base64, as in whsec_….");
  }
}
