/** What can be sent to a session, as JSON, so that it can wait in a queue or in the log. */
export type Input = Firing | Resumption;

export type Resumption = DecisionInput | DeliveryInput | ExpiryInput;

/** A file whose bytes are in the blob `blob`. */
export interface Attachment {
  variable: string;
  name: string;
  blob: string;
  size: number;
}

interface Seeds {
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
