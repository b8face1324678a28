// What an end user may send, and how often. Nobody else is held to these limits.

import { z } from "zod";
import { BoundedCache } from "../base/bounded-cache.js";
import { ConfigurationError } from "../base/errors.js";
import { shorten } from "../base/text.js";
import { uptimeMs } from "../base/uptime.js";
import { checkNewSessionId, type InputFile, readFiring, type TurnInput } from "../sdk/inputs.js";
import type { Identity, UserIdentity, UserOptions } from "../sdk/server-options.js";
import type { Trigger } from "../spec/machine.js";
import { inputsOf } from "../spec/signature.js";
import { principalOf } from "./access.js";
import { PublicError, toHttpError } from "./http-error.js";

const MINUTE_MS = 60_000;
const REMEMBERED_USERS = 100_000;

const limit = (fallback: number): z.ZodDefault<z.ZodInt> => z.int().min(1).default(fallback);
const ORIGIN_HELP = "give each site in full, as in https://shop.example.com, with no path and no *";

const settings = z.strictObject({
  origins: z
    .array(
      z
        .string()
        .regex(/^https?:\/\/[^/*]+\/?$/i, { error: ORIGIN_HELP, abort: true })
        .refine((site) => URL.canParse(site), ORIGIN_HELP)
        .transform((site) => new URL(site).origin),
    )
    .default([]),
  messagesPerMinute: limit(30),
  readsPerMinute: limit(300),
  maxStreams: limit(20),
  maxMessageChars: limit(32_000),
  maxAttachments: limit(10),
  maxAttachmentBytes: limit(10_000_000),
});

export class EndUsers {
  readonly origins: ReadonlySet<string>;
  readonly #limits: z.output<typeof settings>;
  /** By rate and user: the time at which all that they have used will have been given back. */
  readonly #refilledAt = new BoundedCache<number>({ entries: 2 * REMEMBERED_USERS, size: Number.POSITIVE_INFINITY });
  readonly #streams = new Map<string, number>();

  constructor(options: UserOptions = {}) {
    const { data, error } = settings.safeParse(options);
    if (!data) throw new ConfigurationError(`The option 'users' cannot be used.\n${z.prettifyError(error)}`);
    this.#limits = data;
    this.origins = new Set(data.origins);
  }

  /** A user may use a whole minute's requests at once, and gets them back at an even pace. A refused one is not counted. */
  count(identity: Identity, rate: "messagesPerMinute" | "readsPerMinute"): void {
    if (identity.role !== "user") return;
    const key = `${rate} ${principalOf(identity)}`;
    const now = uptimeMs();
    const refilledAt = Math.max(now, this.#refilledAt.get(key) ?? 0) + Math.floor(MINUTE_MS / this.#limits[rate]);
    const waitMs = Math.round(refilledAt - now - MINUTE_MS);
    if (waitMs > 0) throw tooMany(`You may send ${this.#limits[rate]} such requests a minute.`, waitMs);
    this.#refilledAt.set(key, refilledAt, 0);
  }

  /** Gives the function to call, once, when the stream has closed. */
  openStream(identity: Identity): () => void {
    if (identity.role !== "user") return () => {};
    const key = principalOf(identity);
    const open = this.#streams.get(key) ?? 0;
    if (open >= this.#limits.maxStreams) throw tooMany(`You have ${open} streams open, which is the limit.`, 5_000);
    this.#streams.set(key, open + 1);
    return () => {
      const left = (this.#streams.get(key) ?? 1) - 1;
      if (left > 0) this.#streams.set(key, left);
      else this.#streams.delete(key);
    };
  }

  /** What a user has sent, under the variables that were fixed for them. Refuses all but words and files. */
  seedsOf(user: UserIdentity, trigger: Trigger | undefined, sent: TurnInput & { sessionId?: string }): TurnInput {
    const { variables = {} } = user;
    const { sessionId, message, attachments = [], files = {}, variables: set = {}, ...others } = sent;
    // The one variable that a user can fill is a file that the trigger asks for.
    const isAskedFor = (name: string): boolean =>
      !Object.hasOwn(variables, name) &&
      !!trigger &&
      inputsOf(trigger).some((each) => each.name === name && each.type === "file");
    const setsMore = Object.keys(set).length > 0 || Object.values(others).some((value) => value !== undefined);
    if (setsMore || !Object.keys(files).every(isAskedFor)) {
      throw new PublicError("forbidden", "A user sets no variable. Send only 'message' and 'attachments'.");
    }
    this.checkText(user, message);
    this.#checkFiles([...Object.values(files), ...attachments]);
    try {
      // The runtime checks these again, but its words are never passed on to a user.
      if (sessionId !== undefined) checkNewSessionId(sessionId);
      readFiring({ attachments, files }, undefined);
    } catch (error) {
      throw new PublicError(toHttpError(error).code, toHttpError(error).message);
    }
    return { message, attachments, files, variables };
  }

  checkText(identity: Identity, text = ""): void {
    const { maxMessageChars } = this.#limits;
    if (identity.role !== "user" || text.length <= maxMessageChars) return;
    throw new PublicError("too-large", `A message has at most ${maxMessageChars} characters. Send the rest as a file.`);
  }

  #checkFiles(files: InputFile[]): void {
    const { maxAttachments, maxAttachmentBytes } = this.#limits;
    if (files.length > maxAttachments) {
      throw new PublicError("too-large", `A message has at most ${maxAttachments} files. Send the rest with another.`);
    }
    const large = files.find(({ content }) => Buffer.byteLength(content) > maxAttachmentBytes);
    if (!large) return;
    const problem = `A file has at most ${maxAttachmentBytes} bytes, and '${shorten(large.name, 100)}' has more.`;
    throw new PublicError("too-large", problem);
  }
}

export function triggerOf(identity: Identity): string {
  return (identity.role === "user" && identity.trigger) || "manual";
}

/** The same refusal whether or not the other workflow or trigger exists. */
export function checkWorkflow(identity: Identity, slug: string, trigger = triggerOf(identity)): void {
  if (identity.role !== "user" || (slug === identity.workflow && trigger === triggerOf(identity))) return;
  throw new PublicError("forbidden", "Your token is for another workflow or trigger.");
}

function tooMany(reason: string, waitMs: number): PublicError {
  const seconds = Math.ceil(waitMs / 1_000);
  const error = new PublicError("rate-limited", `${reason} Try again in ${seconds} s.`);
  error.headers["Retry-After"] = String(seconds);
  return error;
}
