// What an end user may send, and how often. Nobody else is held to these limits.

import { z } from "zod";
import { ConfigurationError } from "../base/errors.js";
import { shorten } from "../base/text.js";
import { checkNewSessionId, type InputFile, readFiring, type TurnInput } from "../sdk/inputs.js";
import type { Identity, UserIdentity, UserOptions } from "../sdk/server-options.js";
import type { Trigger } from "../spec/machine.js";
import { inputsOf } from "../spec/signature.js";
import { principalOf } from "./access.js";
import { PublicError, toHttpError } from "./http-error.js";
import { Rate, tooMany } from "./rates.js";

type RateName = "messagesPerMinute" | "readsPerMinute";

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
  readonly #rates: Record<RateName, Rate>;
  readonly #streams = new Map<string, number>();

  constructor(options: UserOptions = {}) {
    const { data, error } = settings.safeParse(options);
    if (!data) throw new ConfigurationError(`The option 'users' cannot be used.\n${z.prettifyError(error)}`);
    this.#limits = data;
    this.#rates = {
      messagesPerMinute: new Rate(data.messagesPerMinute),
      readsPerMinute: new Rate(data.readsPerMinute),
    };
    this.origins = new Set(data.origins);
  }

  count(identity: Identity, rate: RateName): void {
    if (identity.role === "user") this.#rates[rate].count(principalOf(identity));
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
