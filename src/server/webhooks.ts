// Turning a webhook into a firing, or into the answer that its sender's handshake asks for.

import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { readJsonKeepingDigits } from "../base/json.js";
import { excessIn } from "../base/json-gauge.js";
import { objectIn, textIn } from "../model/json.js";
import type { TurnInput } from "../sdk/inputs.js";
import type { Trigger } from "../spec/machine.js";
import { parseValuePath, valueAt } from "../spec/references.js";
import { inputsOf } from "../spec/signature.js";
import { HttpError } from "./http-error.js";
import type { OpenConnection } from "./webhook-signatures.js";

const MOST_FORM_FIELDS = 10_000;

interface Delivery {
  firing: TurnInput;
  /** The same on each retry. */
  deliveryId: string;
  /** What the sender needs to be answered, if the usual 202 will not do. */
  answer?: Response;
}

/** Throws unless the connection's sender signed it. A handshake or a ping starts nothing, and gives only its answer. */
export async function readWebhook(
  { type, verify }: OpenConnection,
  trigger: Trigger,
  body: Buffer,
  headers: Headers,
): Promise<Delivery | Response> {
  const signedId = await verify(body, headers);
  const contentType = headers.get("content-type") ?? "";
  const text = textOf(body, contentType);
  const json = jsonIn(text);
  const isForm =
    json === undefined && type !== "standard-webhooks" && /^application\/x-www-form-urlencoded/i.test(contentType);
  const payload = isForm ? formIn(text) : json === undefined ? text : json;
  const fields = objectIn(payload);

  const event = headers.get("x-github-event") ?? undefined;
  if (type === "github" && event === "ping") return Response.json({ status: "ignored" });
  if (type === "slack" && fields.type === "url_verification") return Response.json({ challenge: fields.challenge });
  // Slack takes only 200 for a command or an interaction, and would show a body to the person.
  const answer = type === "slack" && isForm ? new Response() : undefined;
  if (answer && fields.ssl_check !== undefined) return answer;

  const eventId = textIn(type === "stripe" ? fields.id : type === "slack" ? fields.event_id : undefined);
  const deliveryId = signedId ?? (eventId || createHash("sha256").update(body).digest("hex"));
  return { firing: firingOf(trigger, payload, type === "github" ? { github_event: event } : {}), deliveryId, answer };
}

function textOf(body: Buffer, contentType: string): string {
  const declared = isUtf8(body) ? undefined : /;\s*charset="?([\w-]+)/i.exec(contentType)?.[1];
  try {
    return new TextDecoder(declared, { fatal: true }).decode(body);
  } catch {
    throw new HttpError(
      "bad-request",
      "The body must be text in UTF-8, or in the charset that its Content-Type names.",
    );
  }
}

function jsonIn(text: string): unknown {
  const excess = /^\s*[[{]/.test(text) && excessIn(text);
  if (excess) throw new HttpError("bad-request", excess);
  try {
    return readJsonKeepingDigits(text);
  } catch {
    return undefined;
  }
}

/** GitHub and Slack wrap their JSON in the one field `payload`. Any other form is its fields, a repeated one as a list. */
function formIn(text: string): unknown {
  if (text.split("&", MOST_FORM_FIELDS + 1).length > MOST_FORM_FIELDS) {
    throw new HttpError("bad-request", `A form has at most ${MOST_FORM_FIELDS} fields. Send JSON instead.`);
  }
  const fields = new Map<string, string[]>();
  for (const [name, value] of new URLSearchParams(text)) {
    if (!fields.has(name)) fields.set(name, []);
    fields.get(name)?.push(value);
  }
  const wrapped = fields.size === 1 ? jsonIn(fields.get("payload")?.[0] ?? "") : undefined;
  return wrapped ?? Object.fromEntries(Array.from(fields, ([name, all]) => [name, all.length > 1 ? all : all[0]]));
}

/**
 * The whole body is the variable `payload`. A top-level field becomes a variable of its own only if the trigger names
 * it, so a sender cannot set, and thereby lock, a variable that the workflow means to work out for itself.
 */
function firingOf(trigger: Trigger, payload: unknown, fromHeaders: Record<string, unknown>): TurnInput {
  const [sessionPath, messagePath] = [trigger.session, trigger.message].map((path) => path && parseValuePath(path));
  const named = [...inputsOf(trigger).map(({ name }) => name), sessionPath?.[0], messagePath?.[0]];
  const fields = Object.entries(typeof payload === "object" && payload !== null ? payload : {});
  const variables = { payload, ...fromHeaders, ...Object.fromEntries(fields.filter(([key]) => named.includes(key))) };

  const said = messagePath ? (valueAt(variables, messagePath) ?? undefined) : undefined;
  const message = typeof said === "string" || said === undefined ? said : JSON.stringify(said);
  return { trigger: { id: trigger.id }, variables, message };
}
