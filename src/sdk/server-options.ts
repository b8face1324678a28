// The options that only a server reads. They are declared here because they share the config file with the rest.
export type Role = "caller" | "approver" | "admin";

export interface Identity {
  /** What `approvers` lists, and what a decision records as `by`. */
  name: string;
  role: Role;
}

/** How a webhook's sender signs. */
export interface Connection {
  type: "standard-webhooks" | "github";
  secret?: string;
  /** In place of `secret`: the variable that holds it, in the environment or in `.env`. */
  secretEnv?: string;
}

export interface ServerConfig {
  /** By the name that a trigger's `connection` gives. */
  connections?: Record<string, Connection>;
  /** Your own login, for requests that carry no archmax token. It gets no body. Giving no identity means 401. */
  authenticate?: (request: Request) => Identity | undefined | null | Promise<Identity | undefined | null>;
}
