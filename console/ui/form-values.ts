// From a trigger's signature to what its form says, and from the form's fields to variables.
import type { Issue, SignatureEntry } from "../../src/server/index.js";
import { base64Of } from "../files/bytes.js";
import { formatSize } from "../format.js";
import { type Reading, readJsonText, readNumber, readTime } from "./typed-values.js";

export interface Inputs {
  variables: Record<string, unknown>;
  files: Record<string, { name: string; base64: string }>;
  /** One for each field that cannot be read. */
  issues: Issue[];
}

/** The name of an entry's control, or of one beside it. It cannot be that of another field in the form. */
export function controlName({ name }: SignatureEntry, part: "value" | "zone" | "empty" = "value"): string {
  return `${part}:${name}`;
}

export function mayBeEmpty({ type = "string", minLength, format, enum: options }: SignatureEntry): boolean {
  return type === "string" && !minLength && !format && !options;
}

/** A field that is left blank gives no value, unless it is ticked as empty text. */
export async function inputsOf(entries: readonly SignatureEntry[], form: HTMLFormElement): Promise<Inputs> {
  const values = new FormData(form);
  const inputs: Inputs = { variables: {}, files: {}, issues: [] };
  for (const entry of entries) {
    const { name } = entry;
    const given = values.get(controlName(entry)) ?? "";
    if (typeof given !== "string") {
      if (given.name) inputs.files[name] = { name: given.name, base64: await base64Of(given) };
      continue;
    }
    const { validity } = form.elements.namedItem(controlName(entry)) as HTMLInputElement;
    const reading = validity.badInput ? { problem: unfinished(entry) } : readingOf(entry, given, values);
    if (reading && "problem" in reading) inputs.issues.push({ name, message: reading.problem });
    else if (reading) inputs.variables[name] = reading.value;
  }
  return inputs;
}

function unfinished({ type }: SignatureEntry): string {
  if (type === "date") return "This date is incomplete, or is not a real day.";
  return type === "date-time" ? "This date and time is incomplete, or is not a real day." : "This cannot be read.";
}

function readingOf(entry: SignatureEntry, text: string, values: FormData): Reading | undefined {
  const trimmed = text.trim();
  if (trimmed === "") return values.has(controlName(entry, "empty")) ? { value: text } : undefined;
  switch (entry.type) {
    case "integer":
    case "number":
      return readNumber(trimmed, navigator.language);
    case "boolean":
      return { value: trimmed === "true" };
    case "date-time":
      return readTime(trimmed, values.get(controlName(entry, "zone")) === "UTC" ? "UTC" : "local");
    case "array":
      return trimmed.startsWith("[") ? readJsonText(trimmed) : { value: trimmed.split(/\s*\n\s*/) };
    case "object":
      return readJsonText(trimmed);
    default:
      return { value: text };
  }
}

/** All else that the server would refuse, so that a field which cannot be read hides no other mistake. */
export async function otherIssues(
  entries: readonly SignatureEntry[],
  inputs: Inputs,
  known: Issue[],
): Promise<Issue[]> {
  const { signatureValueIssues } = await import("../../src/spec/signature.js");
  const paths = Object.entries(inputs.files).map(([name, file]) => [name, file.name]);
  const unjudged = entries.filter((entry) => !known.some(({ name }) => name === entry.name));
  return signatureValueIssues(unjudged, { ...inputs.variables, ...Object.fromEntries(paths) });
}

export function hintOf(entry: SignatureEntry): string {
  const { type, description, pattern, accept, maxSize } = entry;
  return [
    description?.trim().replace(/[\p{L}\p{N})]$/u, "$&."),
    type === "array" && "One item a line, or a JSON array.",
    type === "object" && "A JSON object.",
    rangeOf(entry.minimum, entry.maximum),
    rangeOf(entry.minLength, entry.maxLength, " characters"),
    rangeOf(entry.minItems, entry.maxItems, " items"),
    pattern && `Must match ${pattern}`,
    accept && `Accepts ${accept.join(", ")}.`,
    maxSize !== undefined && `Up to ${typeof maxSize === "number" ? formatSize(maxSize) : maxSize}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function rangeOf(least?: number | string, most?: number | string, plural = ""): string | undefined {
  const unit = (most ?? least) === 1 ? plural.slice(0, -1) : plural;
  if (least === undefined) return most === undefined ? undefined : `At most ${most}${unit}.`;
  return most === undefined ? `At least ${least}${unit}.` : `From ${least} to ${most}${unit}.`;
}
