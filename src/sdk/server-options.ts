// The options that only a server reads. They are declared here because they share the config file with the rest.
export type NamedRole = "caller" | "approver" | "viewer" | "admin";
export type Role = NamedRole | "user";

/** A service, or a member of staff. */
export interface NamedIdentity {
  /** What `approvers` lists, and what a decision records as `by`. */
  name: string;
  role: NamedRole;
  /** `approvers` and `confirm.by` match these as they match the name. */
  groups?: string[];
}

/** An end user, who talks to one trigger of one workflow under variables that they cannot change or see. */
export interface UserIdentity {
  name: string;
  role: "user";
  workflow: string;
  /** `manual` unless given. */
  trigger?: string;
  variables?: Record<string, unknown>;
  /** The caller that made their token. The server sets it. */
  issuer?: string;
  groups?: undefined;
}

export type Identity = NamedIdentity | UserIdentity;

/** Where end users may call from, and how much each may do. The rates are counted by each server process. */
export interface UserOptions {
  /** The sites whose pages may call a user's routes, such as `https://shop.example.com`. None unless given. */
  origins?: string[];
  /** Messages and decisions: 30 unless given. */
  messagesPerMinute?: number;
  /** All other requests: 300 unless given. */
  readsPerMinute?: number;
  /** Streams that are open at once: 20 unless given. */
  maxStreams?: number;
  /** 32,000 unless given. */
  maxMessageChars?: number;
  /** The files of one message: 10 unless given. */
  maxAttachments?: number;
  /** Of each file: 10,000,000 unless given. */
  maxAttachmentBytes?: number;
}

/** How a webhook's sender signs. */
export type Connection = SignedConnection | OwnConnection;

export interface SignedConnection {
  type: "standard-webhooks" | "github" | "stripe" | "slack";
  verify?: undefined;
  secret?: string;
  /** In place of `secret`: the variable that holds it, in the environment or in `.env`. */
  secretEnv?: string;
}

/** For a sender with a scheme of its own. */
export interface OwnConnection {
  type?: undefined;
  /**
   * `body` has the bytes as they were sent. Accept them with `true`, or with the id that each retry of the delivery
   * has. Anything else, and any error, means 401.
   */
  verify(request: { body: Buffer; headers: Headers }): WebhookVerdict | Promise<WebhookVerdict>;
}

type WebhookVerdict = boolean | { deliveryId: string };

export interface ServerConfig {
  users?: UserOptions;
  /** By the name that a trigger's `connection` gives. */
  connections?: Record<string, Connection>;
  /** Your own login, for requests that carry no archmax token. It gets no body. Giving no identity means 401. */
  authenticate?: (request: Request) => Identity | undefined | null | Promise<Identity | undefined | null>;
}
