import { setImmediate } from "node:timers/promises";
import * as z from "zod/mini";
import { messageOf } from "../../base/errors.js";
import { head } from "../../base/text.js";
import { defineTool } from "../define-tool.js";
import type { Files, FileToolContext } from "../tool.js";
import { globPattern, matcherBelow } from "./glob.js";
import { decodeText, looksBinary, withoutBom } from "./text-file.js";

const DEFAULT_MAX_COUNT = 1000;
const FILES_AT_ONCE = 8;
/** How much of a long line a model is shown on either side of the match. */
const CONTEXT_CHARACTERS = 250;

export const grep = defineTool<FileToolContext>()({
  name: "grep",
  description: "Find literal text (no regex) in the files under path. glob filters the files.",
  input: z.object({
    pattern: z.string().check(z.minLength(1)),
    path: z.optional(z.string()),
    glob: z.optional(globPattern),
    max_count: z.optional(z.int().check(z.minimum(1))),
    output_mode: z.optional(z.enum(["content", "files_with_matches", "count"])),
  }),
  async run({ pattern, path = "", glob, max_count = DEFAULT_MAX_COUNT, output_mode = "content" }, { files, reader }) {
    const all = await files.walk(path);
    const paths = glob ? all.filter(matcherBelow(path, glob.includes("/") ? glob : `**/${glob}`)) : all;
    const results: string[] = [];
    const notes: string[] = [];

    for await (const { file, text, problem } of textsOf(paths, files)) {
      if (problem !== undefined) notes.push(`[Not searched: ${problem}]`);
      if (!text?.includes(pattern) || looksBinary(text)) continue;
      if (output_mode === "files_with_matches") {
        results.push(file);
      } else if (output_mode === "count") {
        let count = 0;
        for (const _ of matchingLines(text, pattern)) count++;
        results.push(`${file}:${count}`);
      } else {
        for (const { number, line, column } of matchingLines(text, pattern)) {
          const shown = reader === "model" ? excerpt(line, column, pattern.length) : line;
          if (results.push(`${file}:${number}:${shown}`) > max_count) break;
        }
      }
      if (results.length > max_count) {
        results.pop();
        notes.push(`[Stopped at ${max_count} results, and more remain. Narrow the search, or raise max_count.]`);
        break;
      }
    }
    if (results.length === 0 && reader === "model") results.push("No matches found.");
    return [...results, ...notes].join("\n");
  },
});

/** Reads a few files ahead, and lets other sessions run in between. A binary file has no text. */
async function* textsOf(
  paths: string[],
  files: Files,
): AsyncGenerator<{ file: string; text?: string; problem?: string }> {
  for (let start = 0; start < paths.length; start += FILES_AT_ONCE) {
    const batch = paths.slice(start, start + FILES_AT_ONCE).map(async (file) => {
      try {
        const text = decodeText(await files.read(file));
        return { file, text: text && withoutBom(text) };
      } catch (error) {
        return { file, problem: messageOf(error) };
      }
    });
    yield* await Promise.all(batch);
    await setImmediate();
  }
}

/** The lines in which a match starts, numbered from 1. */
function* matchingLines(text: string, pattern: string): Generator<{ number: number; line: string; column: number }> {
  let number = 1;
  let start = 0;
  for (let match = text.indexOf(pattern); match >= 0; match = text.indexOf(pattern, start)) {
    let end = text.indexOf("\n", start);
    while (end >= 0 && end < match) {
      number++;
      start = end + 1;
      end = text.indexOf("\n", start);
    }
    yield { number, line: text.slice(start, end < 0 ? undefined : end).replace(/\r$/, ""), column: match - start };
    if (end < 0) return;
    number++;
    start = end + 1;
  }
}

function excerpt(line: string, column: number, length: number): string {
  if (line.length <= length + 4 * CONTEXT_CHARACTERS) return line;
  const from = head(line, Math.max(0, column - CONTEXT_CHARACTERS)).length;
  const to = head(line, column + length + CONTEXT_CHARACTERS).length;
  return `${from > 0 ? "…" : ""}${line.slice(from, to)}${to < line.length ? "…" : ""}`;
}
