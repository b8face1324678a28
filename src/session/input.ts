import type { Denials } from "../policy/scope.js";
import type { Blob } from "../store/port.js";

/** Whatever is sent to a session, in the one shape that it keeps from every interface to the log. */
export interface Input {
  sessionId: string;
  workflow: string;
  content: Firing | Resumption;
  /** The bytes of the attachments, unless the store has them. All else is JSON, so that it can wait in a queue. */
  blobs?: readonly Blob[];
  /** A repeat with the same key runs nothing. */
  key?: string;
  recursionLimit?: number;
  /** The parked descendant that a decision or delivery is for. */
  target?: string;
  /** Who is sending. With `onlyOwn`, a session that someone else started refuses them. */
  principal?: string;
  onlyOwn?: boolean;
  /** Set when another session starts this one. */
  parent?: Parent;
}

export interface Parent {
  sessionId: string;
  /** The workflows that led here, outermost first. */
  callers: string[];
  denials: Denials;
  /** The tools that their guarantees are about, which the child may call only while they wait for it. */
  guaranteed?: string[];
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
  /** Left out for a reply to a parked session, which keeps its trigger. */
  trigger?: string;
}

export interface DecisionInput {
  type: "decision";
  target: string;
  comment?: string;
  by?: string;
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
