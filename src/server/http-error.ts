import { z } from "zod";
import { ArchmaxError, InvalidInputError, LimitExceededError } from "../base/errors.js";
import {
  SessionConflictError,
  SessionOwnershipError,
  UnauthorizedDeciderError,
  UnknownSessionError,
  UnknownTriggerError,
} from "../session/errors.js";
import type { Issue } from "../session/views.js";
import { WorkflowLoadError } from "../spec/diagnostics.js";

const STATUS_OF = {
  "bad-request": 400,
  unauthenticated: 401,
  forbidden: 403,
  "not-found": 404,
  conflict: 409,
  "too-large": 413,
  "invalid-input": 422,
  "queue-full": 429,
  "rate-limited": 429,
  internal: 500,
  unavailable: 503,
};

export type ErrorCode = keyof typeof STATUS_OF;

const issues = z.array(z.object({ name: z.string().optional(), message: z.string() })).optional();
const code = z.enum(Object.keys(STATUS_OF) as ErrorCode[]);
export const errorBody = z.object({ error: z.object({ code, message: z.string(), issues }) }).meta({ id: "Error" });

export type ErrorBody = z.output<typeof errorBody>;

const HEADERS_OF: Partial<Record<ErrorCode, Record<string, string>>> = {
  unauthenticated: { "WWW-Authenticate": "Bearer" },
  "queue-full": { "Retry-After": "1" },
  unavailable: { "Retry-After": "5" },
};

/** A subclass comes before its base. */
const CODES: [new (...args: never[]) => Error, ErrorCode][] = [
  [SessionOwnershipError, "forbidden"],
  [UnauthorizedDeciderError, "forbidden"],
  [UnknownSessionError, "not-found"],
  [UnknownTriggerError, "not-found"],
  [SessionConflictError, "conflict"],
  [LimitExceededError, "too-large"],
  [InvalidInputError, "invalid-input"],
  [ArchmaxError, "unavailable"],
];

/** A refusal, in words meant for whoever sent the request. */
export class HttpError extends ArchmaxError {
  override readonly name = "HttpError";
  readonly code: ErrorCode;
  readonly issues: Issue[] | undefined;
  readonly headers: Record<string, string>;

  constructor(code: ErrorCode, message: string, issues?: Issue[]) {
    super(message);
    this.code = code;
    this.headers = { ...HEADERS_OF[code] };
    this.issues = issues ?? (code === "invalid-input" ? [{ message }] : undefined);
  }

  toResponse(): Response {
    const { code, message, issues } = this;
    const body: ErrorBody = { error: { code, message, issues } };
    return Response.json(body, { status: STATUS_OF[code], headers: this.headers });
  }
}

/** A refusal whose words tell nothing of a workflow or a session, so that an end user may read them. */
export class PublicError extends HttpError {}

/** Its diagnostics may quote a grader's criteria or a script, so they are not passed on. */
export function invalidWorkflow(slug: string): HttpError {
  return new HttpError("unavailable", `Workflow '${slug}' has errors. 'archmax validate ${slug}' shows them.`);
}

/** The message of an error that nobody threw on purpose is for the operator alone. */
export function toHttpError(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof WorkflowLoadError) return invalidWorkflow(error.workflow);
  for (const [kind, code] of CODES) if (error instanceof kind) return new HttpError(code, error.message);
  return new HttpError("internal", "The server failed. Its log has the cause.");
}
