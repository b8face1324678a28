// From a trigger's signature to what its form says, and from the form's text to variables.
// Whether a value is acceptable is for the server to say.
import type { SignatureEntry } from "../../src/server/index.js";
import { formatSize } from "../format.js";

/** Undefined for a field left empty. Throws a `SyntaxError` for JSON that does not parse. */
export function variableOf({ type }: SignatureEntry, text: string): unknown {
  const trimmed = text.trim();
  if (trimmed === "") return undefined;
  switch (type) {
    case "integer":
    case "number":
      return /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(trimmed) ? Number(trimmed) : trimmed;
    case "boolean":
      return trimmed === "true";
    case "date-time":
      return new Date(trimmed).toISOString();
    case "array":
      return trimmed.startsWith("[") ? JSON.parse(trimmed) : trimmed.split(/\s*\n\s*/);
    case "object":
      return JSON.parse(trimmed);
    default:
      return text;
  }
}

export function hintOf(entry: SignatureEntry): string {
  const { type, description, pattern, accept, maxSize } = entry;
  return [
    description?.trim().replace(/[\p{L}\p{N})]$/u, "$&."),
    type === "array" && "One item a line, or a JSON array.",
    type === "object" && "A JSON object.",
    type === "date-time" && "In your own time zone.",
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
