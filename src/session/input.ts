import type { Denials } from "../policy/scope.js";
import type { Blob } from "../store/port.js";
import type { Decider } from "./deciders.js";

/** Whatever is sent to a session, in the one shape that it keeps from every interface to the log. */
export interface Input {
  sessionId: string;
  workflow: string;
  content: Firing | Resumption | { type: "retry" };
  /** The bytes of the attachments, unless the store has them. All else is JSON, so that it can wait in a queue. */
  blobs?: readonly Blob[];
  context?: PrivateContext;
  /** A repeat with the same key runs nothing. */
  key?: string;
  recursionLimit?: number;
  /** The parked descendant that a decision or delivery is for. */
  target?: string;
  /** Who is sending. With `onlyOwn`, a session that someone else started refuses them. */
  principal?: string;
  onlyOwn?: boolean;
  /** Set for a webhook or a tick: the only callers whose sessions it may land in. */
  joins?: readonly string[];
  /** Set where a model chooses a delivery's variables, which must then be those that its trigger declares. */
  declaredOnly?: boolean;
  /** When it was handed in, which may be long before its turn. */
  sentAt?: number;
  /** For a message: the `seq` of the park that stood when it was handed in, or 0 if none did. */
  sentAtSeq?: number;
  /** Set when another session starts this one. */
  parent?: Parent;
}

/** For tool handlers alone. Only `id` goes into the queue and the log. */
export interface PrivateContext {
  id: string;
  /** Left out once the store has it. */
  value?: Record<string, unknown>;
}

export interface Parent {
  sessionId: string;
  /** The workflows that led here, outermost first. */
  callers: string[];
  denials: Denials;
  /** The tools that their guarantees are about, which the child may call only while they wait for it. */
  guaranteed?: string[];
  /** The same for the tools that their rules name. */
  ruled?: string[];
  family?: string;
  /** The child can make a call that a person has approved above it, so its inputs are frozen as the facts there are. */
  approved?: true;
}

/** What ends a park. */
export type Resumption = DecisionInput | DeliveryInput | ExpiryInput;

/** A file whose bytes are in the blob `blob`. */
export interface Attachment {
  /** The variable that is to hold its path, if any. */
  variable?: string;
  /** Set on an image or a PDF that the model is to see with the message. */
  mediaType?: string;
  name: string;
  blob: string;
  size: number;
}

export interface Seeds {
  message?: string;
  variables?: Record<string, unknown>;
  attachments?: Attachment[];
}

export interface Firing extends Seeds {
  type: "firing";
  /** Left out for a reply to a parked session, and for a follow-up. */
  trigger?: string;
  /** If it finds the session finished, it fires the session's own trigger with the session's own inputs. */
  followUp?: true;
}

export interface DecisionInput extends Decider {
  type: "decision";
  target: string;
  comment?: string;
  /** For staff who approve a call: the arguments to run it with, in place of those shown. */
  args?: Record<string, unknown>;
  seq?: number;
}

export interface DeliveryInput extends Seeds {
  type: "delivery";
  trigger: string;
  seq?: number;
}

/** The park's `resumeAt` has come. */
export interface ExpiryInput {
  type: "expiry";
  seq?: number;
}

export function canStart({ content }: Input): boolean {
  return content.type === "firing" && content.trigger !== undefined;
}

/** Starts the principal of a schedule, and the id of a tick's session. */
export const TICK_PREFIX = "schedule:";

/** Whether a principal is a webhook's or a schedule's. No token's name has a colon. */
export function isAutomatic(principal: string): boolean {
  return principal.startsWith("webhook:") || principal.startsWith(TICK_PREFIX);
}
