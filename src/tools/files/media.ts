// The files that a model can be shown. Their first bytes say what they are, whatever they are called.
import { limits } from "../../base/limits.js";

export const PDF = "application/pdf";

const FORMATS = [
  { mediaType: "image/png", label: "a PNG image", name: /\.png$/i, start: /^\x89PNG\r\n/ },
  { mediaType: "image/jpeg", label: "a JPEG image", name: /\.jpe?g$/i, start: /^\xff\xd8\xff/ },
  { mediaType: "image/gif", label: "a GIF image", name: /\.gif$/i, start: /^GIF8[79]a/ },
  { mediaType: "image/webp", label: "a WebP image", name: /\.webp$/i, start: /^RIFF.{4}WEBP/s },
  // Readers accept a byte order mark or blank lines before the header, and some programs write them.
  { mediaType: PDF, label: "a PDF", name: /\.pdf$/i, start: /^(\xef\xbb\xbf)?\s*%PDF-/ },
];

/** Hands the model that made a call an image or a PDF with its answer. */
export type ShowFile = (path: string, bytes: Uint8Array, mediaType: string) => void;

export function mediaTypeOf(bytes: Uint8Array): string | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, 64));
  return FORMATS.find((format) => format.start.test(start))?.mediaType;
}

/** Why an image or a PDF cannot be shown, if it cannot. */
export function sizeProblem(name: string, size: number): string | undefined {
  if (size <= limits.shownFileBytes) return undefined;
  return `'${name}' is too large: it has ${size} bytes, and the limit for an image or a PDF is ${limits.shownFileBytes}. Scale it down, or split it.`;
}

/** For a file with no media type: why its name is wrong, if that promises one. */
export function nameProblem(name: string): string | undefined {
  const promised = FORMATS.find((format) => format.name.test(name));
  return (
    promised &&
    `'${name}' is not ${promised.label}, despite its name. Save it again as a PNG, JPEG, GIF, WebP or PDF, or give it the extension of what it is.`
  );
}
