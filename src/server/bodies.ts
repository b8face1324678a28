// What requests may carry. The same schemas check them and describe them in the OpenAPI document.
import { z } from "zod";
import { messageOf } from "../base/errors.js";
import type { InputFile, TurnInput } from "../sdk/inputs.js";
import type { DeliveryBody, Issue, SessionStatus } from "./api-types.js";
import { HttpError } from "./http-error.js";

export const STATUSES = ["running", "awaiting_decision", "awaiting_input", "completed", "failed", "rejected"] as const;
const LISTED_ISSUES = 50;
const LONGEST_PAGE = 200;

export const fileBody = z.union(
  [z.strictObject({ name: z.string(), content: z.string() }), z.strictObject({ name: z.string(), base64: z.base64() })],
  "a file must be { name, content } or { name, base64 }",
);

const seeds = {
  message: z.string().optional(),
  variables: z.record(z.string(), z.unknown()).optional(),
  files: z.record(z.string(), fileBody).optional(),
};
const seq = z.int().optional().describe("The pending.seq that this answers. A stale one is refused.");

export const firingBody = z.strictObject({ sessionId: z.string().optional(), ...seeds });
export const deliveryBody = z.strictObject({
  trigger: z.union([z.string(), z.strictObject({ id: z.string() })], "give the id of the event, as a string"),
  seq,
  ...seeds,
});
export const decisionBody = z.strictObject({ to: z.string(), comment: z.string().optional(), seq });
export const messageBody = z.strictObject({ message: z.string().regex(/\S/, "it cannot be blank") });
export const forkBody = z.strictObject({ at: z.int().min(1), sessionId: z.string().optional() });

const page = {
  workflow: z.string().optional(),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .transform((limit) => Math.min(limit, LONGEST_PAGE))
    .default(50)
    .describe(`No page is longer than ${LONGEST_PAGE}.`),
  cursor: z.string().optional().describe("The next of the page before."),
};

export const sessionsQuery = z.strictObject({
  ...page,
  status: z
    .string()
    .transform((list) => list.split(","))
    .pipe(z.array(z.enum(STATUSES satisfies readonly SessionStatus[])))
    .optional()
    .describe(`Any of ${STATUSES.join(", ")}, with commas between.`),
  parent: z.string().optional(),
  principal: z.string().optional(),
});
export const decisionQuery = z.strictObject({ ...page, all: z.stringbool().default(false) });
export const eventsQuery = z.strictObject({
  after: z.coerce.number().int().min(0).default(0),
  follow: z.stringbool().default(true),
});

/** Refuses a body that is too long before reading it, or as soon as it proves to be. */
export async function readBytes(request: Request, maxBytes: number): Promise<Buffer> {
  const tooLarge = (): HttpError => new HttpError("too-large", `A request's body has at most ${maxBytes} bytes.`);
  if (Number(request.headers.get("content-length")) > maxBytes) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let length = 0;
  try {
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      length += chunk.length;
      if (length > maxBytes) break;
      chunks.push(chunk);
    }
  } catch {
    throw new HttpError("bad-request", "The connection broke before the body had arrived.");
  }
  if (length > maxBytes) throw tooLarge();
  return Buffer.concat(chunks);
}

/** An empty body is an empty object. */
export async function readBody<Body>(request: Request, schema: z.ZodType<Body>, maxBytes: number): Promise<Body> {
  const bytes = await readBytes(request, maxBytes);
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes).trim() || "{}");
  } catch (error) {
    throw new HttpError("bad-request", `The body must be JSON, in UTF-8. ${messageOf(error)}`);
  }
  return checked(schema, json, "body");
}

/** A parameter with an empty value counts as left out, since that is how forms send one. */
export function readQuery<Query>(query: Record<string, string>, schema: z.ZodType<Query>): Query {
  return checked(schema, Object.fromEntries(Object.entries(query).filter(([, value]) => value !== "")), "query");
}

/** A field that is `null` counts as left out, since that is how many languages' clients send one. */
export function checked<Value>(schema: z.ZodType<Value>, input: unknown, what: string): Value {
  const isObject = typeof input === "object" && input !== null && !Array.isArray(input);
  const given = isObject ? Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)) : input;
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const issues = result.error.issues.flatMap(issuesOf).slice(0, LISTED_ISSUES);
  const listed = issues.map(({ message }) => message).join("; ");
  throw new HttpError("invalid-input", `The ${what} was refused: ${listed}.`, issues);
}

function issuesOf(issue: z.core.$ZodIssue): Issue[] {
  const [field, key] = issue.path.map(String);
  const name = field === "files" ? (key ?? field) : field;
  if (name !== undefined) return [{ name, message: `'${name}': ${issue.message}` }];
  if (issue.code !== "unrecognized_keys") return [{ message: issue.message }];
  return issue.keys.map((name) => ({ name, message: `there is no field '${name}'` }));
}

/** A body's message, variables and files, as the SDK takes them. */
export function seedsOf({ message, variables, files = {} }: Omit<DeliveryBody, "trigger">): Omit<TurnInput, "trigger"> {
  const decoded = Object.entries(files).map(([variable, file]): [string, InputFile] => [
    variable,
    { name: file.name, content: "base64" in file ? Buffer.from(file.base64, "base64") : file.content },
  ]);
  return { message, variables, files: Object.fromEntries(decoded) };
}
