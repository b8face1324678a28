// What a file's bytes are shown as, going by its extension.
import { JSON_TOKEN } from "../ui/code-block.js";
import { base64Of, textOf } from "./bytes.js";

const MAX_SHOWN_BYTES = 10_000_000;
const MAX_COLUMNS = 200;

/** In an `img`, an SVG runs no script and loads nothing. */
const IMAGE_TYPES = new Map([
  ["png", "image/png"],
  ["jpg", "image/jpeg"],
  ["jpeg", "image/jpeg"],
  ["gif", "image/gif"],
  ["webp", "image/webp"],
  ["avif", "image/avif"],
  ["svg", "image/svg+xml"],
]);

type Content =
  | { kind: "image"; url: string }
  | { kind: "pdf"; file: Blob }
  | { kind: "markdown" | "text"; text: string }
  | { kind: "json"; text: string; value: unknown }
  | { kind: "table"; text: string; head: string[]; rows: string[][] }
  | { kind: "none"; reason: string };

export type Preview = Content & { size: number };

export function tooLarge(size = 0): Preview | undefined {
  if (size <= MAX_SHOWN_BYTES) return undefined;
  return { size, kind: "none", reason: "This file is too large to show here. Download it to read it." };
}

export async function previewOf(path: string, file: Blob): Promise<Preview> {
  const extension = path.slice(path.lastIndexOf(".") + 1).toLowerCase();
  return tooLarge(file.size) ?? { size: file.size, ...(await contentOf(extension, file)) };
}

async function contentOf(extension: string, file: Blob): Promise<Content> {
  if (file.size === 0) return { kind: "none", reason: "This file is empty." };
  if (extension === "pdf") return { kind: "pdf", file };
  const image = IMAGE_TYPES.get(extension);
  if (image) return { kind: "image", url: `data:${image};base64,${await base64Of(file)}` };

  const text = textOf(new Uint8Array(await file.arrayBuffer()));
  if (text === undefined) {
    return { kind: "none", reason: "This file is not UTF-8 text, an image or a PDF. Download it to open it." };
  }
  if (extension === "json") return jsonOf(text);
  if (extension === "csv" || extension === "tsv") return tableOf(text);
  return { kind: extension === "md" || extension === "markdown" ? "markdown" : "text", text };
}

/** Each number is kept as the text that was written, since `1249.50` is not `1249.5` to whoever checks an invoice. */
function jsonOf(text: string): Content {
  try {
    JSON.parse(text);
    const quoted = text.replace(JSON_TOKEN, (token) => (/^[-\d]/.test(token) ? `"${token}"` : token));
    return { kind: "json", text, value: JSON.parse(quoted) };
  } catch {
    return { kind: "text", text };
  }
}

/** A file whose quotes do not pair up stays text, since its columns would be a guess. */
async function tableOf(text: string): Promise<Content> {
  const { default: papa } = await import("papaparse");
  const { data, errors } = papa.parse<string[]>(text, { skipEmptyLines: true });
  const [head, ...rows] = data;
  const isSound = !errors.some(({ type }) => type === "Quotes") && data.every(({ length }) => length <= MAX_COLUMNS);
  return head && isSound ? { kind: "table", text, head, rows } : { kind: "text", text };
}
