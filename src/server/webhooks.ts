// Verifying a webhook, and turning its payload into a firing.
import { createHash } from "node:crypto";
import { verify as verifyGitHub } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import { ConfigurationError, messageOf } from "../base/errors.js";
import type { TurnInput } from "../sdk/inputs.js";
import type { Connection } from "../sdk/server-options.js";
import type { Trigger } from "../spec/machine.js";
import { parseValuePath, valueAt } from "../spec/references.js";
import type { Environment } from "../workspace/config.js";
import { HttpError } from "./http-error.js";

interface Verified {
  /** The same on each retry of one delivery. */
  deliveryId: string;
  /** What the headers add to the payload. */
  variables?: Record<string, unknown>;
}

/** Throws unless the sender signed this body. */
export type Verifier = (body: Buffer, headers: Headers) => Promise<Verified>;

const SCHEMES: Record<Connection["type"], (secret: string) => Verifier> = {
  "standard-webhooks"(secret) {
    const webhook = new Webhook(secret);
    return async (body, headers) => {
      try {
        webhook.verify(body, Object.fromEntries(headers), { jsonParse: false });
      } catch (error) {
        throw unsigned(messageOf(error));
      }
      return { deliveryId: headers.get("webhook-id") ?? "" };
    };
  },
  github: (secret) => async (body, headers) => {
    const signature = headers.get("x-hub-signature-256");
    if (!signature || body.length === 0) throw unsigned("It needs a body and an X-Hub-Signature-256 header");
    if (!(await verifyGitHub(secret, body.toString(), signature))) throw unsigned("The signature does not match");
    return {
      deliveryId: headers.get("x-github-delivery") || createHash("sha256").update(body).digest("hex"),
      variables: { github_event: headers.get("x-github-event") ?? undefined },
    };
  },
};

function unsigned(reason: string): HttpError {
  return new HttpError("unauthenticated", `The webhook could not be verified. ${reason}.`);
}

export function openConnections(connections: Record<string, Connection>, env: Environment): Map<string, Verifier> {
  return new Map(Object.entries(connections).map(([name, connection]) => [name, verifierOf(name, connection, env)]));
}

function verifierOf(name: string, connection: Connection, env: Environment): Verifier {
  const unusable = (why: string): Error => new ConfigurationError(`The connection '${name}' cannot be used. ${why}`);
  if (!Object.hasOwn(SCHEMES, connection?.type)) throw unusable("Its type must be 'standard-webhooks' or 'github'.");
  const { type, secretEnv, secret = env[secretEnv ?? ""] } = connection;
  if (typeof secret !== "string" || secret === "") {
    throw unusable(secretEnv ? `Set ${secretEnv} in the environment or in .env.` : "Give it a secret or a secretEnv.");
  }
  try {
    return SCHEMES[type](secret);
  } catch {
    throw unusable("Its secret must be base64, as in whsec_….");
  }
}

/**
 * The whole body is the variable `payload`. A top-level field becomes a variable of its own only if the trigger names
 * it, so a sender cannot set, and thereby lock, a variable that the workflow means to work out for itself.
 */
export function firingOf(trigger: Trigger, body: Buffer, fromHeaders: Verified["variables"]): TurnInput {
  const payload = parsed(new TextDecoder().decode(body));
  const [sessionPath, messagePath] = [trigger.session, trigger.message].map((path) => path && parseValuePath(path));
  const named = [...trigger.requires.map(({ name }) => name), sessionPath?.[0], messagePath?.[0]];
  const fields = Object.entries(typeof payload === "object" && payload !== null ? payload : {});
  const variables = { payload, ...fromHeaders, ...Object.fromEntries(fields.filter(([key]) => named.includes(key))) };

  const said = messagePath ? (valueAt(variables, messagePath) ?? undefined) : undefined;
  const message = typeof said === "string" || said === undefined ? said : JSON.stringify(said);
  return { trigger: { id: trigger.id }, variables, message };
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
