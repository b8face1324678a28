// Reading a request within its limits, and saying what is wrong with it.
import { z } from "zod";
import { messageOf } from "../base/errors.js";
import { readJson } from "../base/json.js";
import { quoted } from "../base/text.js";
import type { Issue } from "../session/views.js";
import { PublicError } from "./http-error.js";

const LISTED_ISSUES = 50;
/** Checking makes an issue of each wrong value, at a kilobyte apiece, before any is listed. */
const MOST_CHECKED_VALUES = 20_000;
/** The fields whose contents no route's schema looks into. */
const FREE_FORM: ReadonlySet<string> = new Set(["variables", "context", "args", "input", "messages"]);

/** Refuses a body that is too long before reading it, or as soon as it proves to be. */
export async function readBytes(request: Request, maxBytes: number): Promise<Buffer> {
  const tooLarge = (): PublicError => new PublicError("too-large", `A request's body has at most ${maxBytes} bytes.`);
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
    throw new PublicError("bad-request", "The connection broke before the body had arrived.");
  }
  if (length > maxBytes) throw tooLarge();
  return Buffer.concat(chunks);
}

/** An empty body is an empty object. */
export async function readBody(request: Request, maxBytes: number): Promise<unknown> {
  const bytes = await readBytes(request, maxBytes);
  let read: ReturnType<typeof readJson>;
  try {
    read = readJson(new TextDecoder("utf-8", { fatal: true }).decode(bytes).trim() || "{}");
  } catch (error) {
    throw new PublicError("bad-request", `The body must be JSON, in UTF-8. ${messageOf(error)}`);
  }
  if ("problem" in read) throw new PublicError("bad-request", read.problem);
  return read.value;
}

/** A field that is `null` counts as left out, since that is how many languages' clients send one. */
export function checked<Value>(schema: z.ZodType<Value>, input: unknown, what: string): Value {
  if (valuesIn(input) > MOST_CHECKED_VALUES) {
    throw new PublicError(
      "too-large",
      `The ${what} has more than ${MOST_CHECKED_VALUES} values outside its variables.`,
    );
  }
  const isObject = typeof input === "object" && input !== null && !Array.isArray(input);
  const given = isObject ? Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)) : input;
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const issues = result.error.issues.flatMap(issuesOf).slice(0, LISTED_ISSUES);
  const listed = issues.map(({ message }) => message).join("; ");
  const hasUnknown = result.error.issues.some(({ code, path }) => code === "unrecognized_keys" && path.length === 0);
  const fields = hasUnknown && schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
  const remedy = fields.length > 0 ? ` It takes ${quoted(fields)}.` : "";
  throw new PublicError("invalid-input", `The ${what} was refused: ${listed}.${remedy}`, issues);
}

function valuesIn(value: unknown): number {
  if (typeof value !== "object" || value === null) return 1;
  let count = 1;
  for (const key of Object.keys(value)) {
    count += FREE_FORM.has(key) ? 1 : valuesIn(Reflect.get(value, key));
    if (count > MOST_CHECKED_VALUES) break;
  }
  return count;
}

function issuesOf(issue: z.core.$ZodIssue): Issue[] {
  const [field, key] = issue.path.map(String);
  const name = field === "files" ? (key ?? field) : field;
  if (name !== undefined) return [{ name, message: `'${name}': ${issue.message}` }];
  if (issue.code !== "unrecognized_keys") return [{ message: issue.message }];
  return issue.keys.slice(0, LISTED_ISSUES).map((name) => ({ name, message: `there is no field '${name}'` }));
}
