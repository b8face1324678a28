// What callers send, checked and read into an `Input`.

import { randomUUID } from "node:crypto";
import { InvalidInputError, LimitExceededError } from "../base/errors.js";
import { isObject, lostDigits } from "../base/json.js";
import { limits } from "../base/limits.js";
import { shorten } from "../base/text.js";
import { checkSeeds } from "../policy/variables.js";
import type { RunOptions } from "../runtime/input/send.js";
import { baseName } from "../session/attachments.js";
import type { Attachment, Input } from "../session/input.js";
import { copyOf } from "../session/views.js";
import { nearest } from "../spec/suggest.js";
import type { Blob } from "../store/port.js";
import { mediaTypeOf, nameProblem, sizeProblem } from "../tools/files/media.js";
import { fileChange } from "../tools/files/open-files.js";

/** A file for the session. It lands in `scratchpad/attachments/`. */
export interface InputFile {
  /** The file's name, such as `invoice.pdf`. */
  name: string;
  content: string | Uint8Array;
}

export interface WithContext {
  /** JSON for the turn's tool handlers alone, such as a credential. No model, script, event or export ever has it. */
  context?: Record<string, unknown>;
}

/** What a person says, with the files that go with it. */
export interface InputMessage extends WithContext {
  message?: string;
  /** Files that set no variable. The model sees the images and PDFs among them with the message. */
  attachments?: InputFile[];
  /** By the name of the variable that is to hold each one's path. */
  files?: Record<string, InputFile>;
}

interface Seeds extends InputMessage {
  variables?: Record<string, unknown>;
}

interface Keyed extends WithContext {
  /** A repeat with the same key, to the same session, runs nothing and gives the first outcome. */
  idempotencyKey?: string;
}

/** A trigger's id. `{ id }` is the archmax harness's way to write it. */
export type TriggerName = string | { id: string };

export interface TurnInput extends Seeds, Keyed {
  trigger?: TriggerName;
  /** A dotted path into `variables` that gives the session id, when none is named. */
  sessionPath?: string;
  /** In place of `trigger`: continues a session under its own trigger, with the inputs that it already has. */
  followUp?: boolean;
}

/** `to` is one of the pending decision's transitions. `target` is the archmax harness's name for it. */
export type Decision = ({ to: string; target?: undefined } | { target: string; to?: undefined }) & DecisionDetails;

interface DecisionDetails extends WithContext {
  comment?: string;
  /** Who decides. Required, and checked, when the state has `approvers`. */
  by?: string;
  /** The groups that they are in, which `approvers` may name. */
  groups?: readonly string[];
  /** For staff who approve a call: all the arguments to run it with, in place of those shown. */
  args?: Record<string, unknown>;
  /** The `pending.seq` that the decider saw. */
  seq?: number;
}

export interface Delivery extends Seeds {
  /** Any id: it need not be declared. */
  trigger: TriggerName;
  /** The `pending.seq` that the delivery is meant for. */
  seq?: number;
}

export type SendInput =
  TurnInput | ({ decision: Decision } & Keyed) | ({ delivery: Delivery } & Keyed) | ({ retry: true } & Keyed);

export interface SendOptions extends RunOptions, WithContext {
  idempotencyKey?: string;
  /** Who is sending. A session remembers who started it. */
  principal?: string;
  /** Refuses a session that another principal started, and a decision that is not for the session's own sender. */
  onlyOwn?: boolean;
  /** For a webhook or a tick: refuses a session that any caller but these started. */
  joins?: readonly string[];
  /** For a delivery whose variables a model chose: refuses those that its trigger does not declare. */
  declaredOnly?: boolean;
}

/** The part of an `Input` that says what is sent. */
export type Sent = Pick<Input, "content" | "blobs"> & WithContext;

export const RETRY: Sent = { content: { type: "retry" } };

const MAX_NAME_CHARS = 255;
const CONTROL_CHARACTER = /\p{Cc}/u;
const SEED_KEYS = ["message", "variables", "files", "attachments", "trigger", "context"];

export function readFiring(firing: TurnInput, trigger: string | undefined): Sent {
  checkKeys(firing, [...SEED_KEYS, "sessionPath", "followUp", "idempotencyKey"], "A firing");
  const { blobs, ...seeds } = readSeeds(firing);
  const { context } = firing;
  if (!firing.followUp) return { content: { type: "firing", trigger, ...seeds }, blobs, context };
  if (firing.trigger !== undefined) throw new InvalidInputError("Give a firing either 'trigger' or 'followUp'.");
  return { content: { type: "firing", followUp: true, ...seeds }, blobs, context };
}

export function readReply(reply: string | InputMessage): Sent {
  const said = typeof reply === "object" ? reply : { message: reply };
  checkKeys(said, ["message", "files", "attachments", "context"], "A reply");
  const sent = readFiring(said, undefined);
  if (said.message?.trim() || said.attachments?.length) return sent;
  throw new InvalidInputError("A reply needs a message, or an attachment.");
}

export function readDelivery(delivery: Delivery): Sent {
  checkKeys(delivery, [...SEED_KEYS, "seq"], "A delivery");
  const { blobs, ...seeds } = readSeeds(delivery);
  return {
    content: { type: "delivery", trigger: triggerId(delivery.trigger), seq: delivery.seq, ...seeds },
    blobs,
    context: delivery.context,
  };
}

export function readDecision(decision: Decision): Sent {
  checkKeys(decision, ["to", "target", "comment", "by", "groups", "args", "seq", "context"], "A decision");
  const { to, target = to, comment, by, groups, args, seq } = decision;
  if (to !== undefined && to !== target) throw new InvalidInputError("A decision has one target. Give only 'to'.");
  checkLabel(target, "A decision's 'to'");
  if (by !== undefined) checkLabel(by, "A decision's by");
  if (groups !== undefined && !(Array.isArray(groups) && groups.every((group) => typeof group === "string"))) {
    throw new InvalidInputError("A decision's groups must be a list of names.");
  }
  checkText(comment, "comment");
  return {
    content: { type: "decision", target, comment, by, groups, args: readArguments(args), seq },
    context: decision.context,
  };
}

function readArguments(args: Record<string, unknown> | undefined): Record<string, unknown> | undefined {
  if (args === undefined) return undefined;
  if (!isObject(args)) throw new InvalidInputError("A decision's args must be an object of the call's arguments.");
  const problem = checkSeeds({ args }) ?? lostDigits(JSON.stringify(args));
  if (problem !== undefined) throw new InvalidInputError(problem);
  return copyOf(args);
}

export function addressed(sessionId: string, workflow: string, sent: Sent, options: SendOptions): Input {
  const { idempotencyKey: key, principal, onlyOwn, joins, declaredOnly, recursionLimit } = options;
  if (key !== undefined) checkLabel(key, "An idempotency key");
  if (recursionLimit !== undefined && !(recursionLimit >= 1))
    throw new InvalidInputError("recursionLimit must be at least 1.");
  // JSON has no Infinity.
  const limit = recursionLimit && Math.min(recursionLimit, Number.MAX_SAFE_INTEGER);
  const content = onlyOwn && sent.content.type === "decision" ? { ...sent.content, senderOnly: true } : sent.content;
  return {
    sessionId,
    workflow,
    blobs: sent.blobs,
    content,
    context: readContext(sent.context ?? options.context),
    key,
    principal,
    onlyOwn,
    joins,
    declaredOnly,
    recursionLimit: limit,
  };
}

/** Its refusals quote none of it. */
function readContext(context: unknown): Input["context"] {
  if (context === undefined) return undefined;
  if (!isObject(context) || checkSeeds({ context }) !== undefined) {
    throw new InvalidInputError("context must be an object of JSON values, since it is stored until its turn ends.");
  }
  if (JSON.stringify(context).length > limits.contextChars) {
    throw new LimitExceededError(
      `context is over the limit of ${limits.contextChars} characters of JSON. Pass a reference.`,
    );
  }
  return { id: randomUUID(), value: copyOf(context) };
}

export function triggerId(trigger: TriggerName): string {
  const id = typeof trigger === "string" ? trigger : trigger?.id;
  checkLabel(id, "A trigger's id");
  return id;
}

/** For an id that is to name a new top-level session. */
export function checkNewSessionId(sessionId: string): void {
  checkLabel(sessionId, "A session id");
  if (sessionId.includes("~")) {
    throw new InvalidInputError(
      `The session id '${sessionId}' holds '~', which is kept for child sessions. Use another character.`,
    );
  }
}

export function checkLabel(label: unknown, what: string): asserts label is string {
  if (typeof label !== "string" || label === "")
    throw new InvalidInputError(`${what} must be a string that is not empty.`);
  if (
    label.length > limits.sessionIdChars &&
    [...label.slice(0, 2 * limits.sessionIdChars + 1)].length > limits.sessionIdChars
  ) {
    throw new LimitExceededError(
      `${what} has at most ${limits.sessionIdChars} characters, and '${shorten(label, 40)}' has more.`,
    );
  }
  if (CONTROL_CHARACTER.test(label) || !label.isWellFormed()) {
    throw new InvalidInputError(
      `${what} cannot hold control characters or half a character, as ${JSON.stringify(label)} does.`,
    );
  }
}

export function bytesOf(content: unknown, name: string): Uint8Array {
  if (typeof content !== "string" && !(content instanceof Uint8Array)) {
    throw new InvalidInputError(`The content of the file '${name}' must be a string or a Uint8Array.`);
  }
  checkFileSize(Buffer.byteLength(content), name);
  return Buffer.from(content);
}

export function checkFileSize(size: number, name: string): void {
  if (size <= limits.sessionFileBytes) return;
  throw new LimitExceededError(
    `The file '${name}' is over the limit of ${limits.sessionFileBytes} bytes for a session's file. Serve it from a mount instead.`,
  );
}

function readSeeds({ message, variables = {}, files = {}, attachments: loose = [] }: Seeds): {
  message?: string;
  variables: Record<string, unknown>;
  attachments?: Attachment[];
  blobs: Blob[];
} {
  checkText(message, "message");
  if (!isObject(variables)) throw new InvalidInputError("variables must be an object of names and values.");
  if (!isObject(files)) throw new InvalidInputError("files must map each variable's name to { name, content }.");
  const names = Object.fromEntries(Object.keys(files).map((name) => [name, name]));
  const given = Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== undefined));
  const problem = checkSeeds({ ...given, ...names }) ?? lostDigits(JSON.stringify(given));
  if (problem !== undefined) throw new InvalidInputError(problem);

  const read = [
    ...Object.entries(files).map(([variable, file]) => ({ variable, ...readFile(file, `The file for '${variable}'`) })),
    ...readAttachments(loose),
  ];
  const blobs = read.map(({ blob, bytes }) => ({ hash: blob, bytes }));
  const attachments = read.map(({ bytes: _, ...attachment }) => attachment);
  return { message: message?.trim() ? message : undefined, variables: copyOf(given), attachments, blobs };
}

type ReadFile = Attachment & { bytes: Uint8Array };

function readFile(file: InputFile, what: string): ReadFile {
  const name = typeof file?.name === "string" ? baseName(file.name).normalize() : "";
  if (
    /^\.*$/.test(name.trim()) ||
    name.length > MAX_NAME_CHARS ||
    CONTROL_CHARACTER.test(name) ||
    !name.isWellFormed()
  ) {
    throw new InvalidInputError(
      `${what} must be { name, content }, with a plain name of at most ${MAX_NAME_CHARS} characters.`,
    );
  }
  const { blob, size, bytes } = fileChange(name, bytesOf(file.content, name));
  return { name, blob, size, bytes };
}

/** An image or a PDF that no model could be shown is refused here, while its sender can still mend it. */
function readAttachments(files: InputFile[]): ReadFile[] {
  if (!Array.isArray(files)) throw new InvalidInputError("attachments must be a list of { name, content }.");
  if (files.length > limits.shownFiles) {
    throw new LimitExceededError(`A message has at most ${limits.shownFiles} attachments. Send the rest with another.`);
  }
  return files.map((given) => {
    const file = readFile(given, "An attachment");
    const mediaType = mediaTypeOf(file.bytes);
    const problem = mediaType ? sizeProblem(file.name, file.size) : nameProblem(file.name);
    if (problem) throw new (mediaType ? LimitExceededError : InvalidInputError)(`The attachment ${problem}`);
    return mediaType ? { ...file, mediaType } : file;
  });
}

function checkText(text: unknown, name: string): void {
  if (text === undefined) return;
  if (typeof text !== "string") throw new InvalidInputError(`${name} must be a string.`);
  if (text.length > limits.messageChars) {
    throw new LimitExceededError(
      `The ${name} is over the limit of ${limits.messageChars} characters. Send it as a file instead.`,
    );
  }
}

export function checkKeys(input: unknown, known: readonly string[], what: string): void {
  if (!isObject(input)) throw new InvalidInputError(`${what} must be an object, with any of ${known.join(", ")}.`);
  const [unknown] = Object.entries(input).find(([key, value]) => value !== undefined && !known.includes(key)) ?? [];
  if (unknown === undefined) return;
  const meant = nearest(unknown, known);
  throw new InvalidInputError(
    `${what} has no '${unknown}'. ${meant ? `Did you mean '${meant}'?` : `It takes ${known.join(", ")}.`}`,
  );
}
