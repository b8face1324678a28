// Cuts a file of JSON or JSON Lines into pieces that are parsed one at a time, so that its size does not matter.
import { createReadStream } from "node:fs";
import { InvalidInputError, messageOf } from "../base/errors.js";
import { readJsonKeepingDigits } from "../base/json.js";
import { limits } from "../base/limits.js";

/** A recorded conversation cannot be read. The message starts with the file and, if there is one, the line. */
export class TranscriptError extends InvalidInputError {
  override readonly name = "TranscriptError";

  constructor(file: string, line: number | undefined, problem: string) {
    super(`${file}${line === undefined ? "" : `:${line}`}: ${problem}`);
  }
}

/** A top-level object, or an object or a list that is an element of a top-level list. */
export interface Piece {
  value: unknown;
  text: string;
  /** Where `text` starts. */
  line: number;
}

/** Stands before and after the elements of a top-level list. */
export const LIST_START = "[";
export const LIST_END = "]";

const BLANK = " \t\r\n\uFEFF";
const FORM = "A file holds JSON, or one JSON value on each line";

export async function* readPieces(file: string): AsyncGenerator<Piece | typeof LIST_START | typeof LIST_END> {
  let line = 1;
  /** Between pieces: what may come next, and where the top-level list began. */
  let expected = "{[";
  let listLine: number | undefined;
  /** Within a piece. */
  let piece = { text: "", line };
  let depth = 0;
  let inString = false;
  let isEscaped = false;

  for await (const chunk of textOf(file)) {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const character = chunk.charAt(at);
      if (inString) {
        if (character === "\n") throw new TranscriptError(file, line, "A string has no closing quote on its line.");
        inString = isEscaped || character !== '"';
        isEscaped = !isEscaped && character === "\\";
      } else if (character === "\n") {
        line++;
      } else if (depth > 0) {
        if (character === '"') inString = true;
        else if (character === "{" || character === "[") depth++;
        else if ((character === "}" || character === "]") && --depth === 0) {
          yield await parsed(file, piece.text + chunk.slice(start, at + 1), piece.line);
          expected = listLine === undefined ? "{[" : ",]";
        }
        if (depth > MOST_DEPTH) throw new TranscriptError(file, piece.line, TOO_DEEP);
      } else if (!expected.includes(character)) {
        if (BLANK.includes(character)) continue;
        const wanted = [...expected].map((mark) => `'${mark}'`).join(" or ");
        throw new TranscriptError(file, line, `Expected ${wanted}, and found ${JSON.stringify(character)}. ${FORM}.`);
      } else if (character === ",") {
        expected = "{[";
      } else if (character === "]") {
        [listLine, expected] = [undefined, "{["];
        yield LIST_END;
      } else if (character === "[" && listLine === undefined) {
        [listLine, expected] = [line, "{[]"];
        yield LIST_START;
      } else {
        [piece, start, depth] = [{ text: "", line }, at, 1];
      }
    }
    if (depth > 0) piece.text += chunk.slice(start);
    if (piece.text.length > limits.conversationChars) throw new TranscriptError(file, piece.line, TOO_LONG);
  }
  const unclosed = depth > 0 ? piece.line : listLine;
  if (unclosed !== undefined) {
    throw new TranscriptError(file, unclosed, "The JSON that starts here is never closed. Was it cut short?");
  }
}

/** Room for a call's arguments at their own limit, and for what stands around them. */
const MOST_DEPTH = 2 * limits.jsonDepth;
const TOO_DEEP = `The JSON that starts here is nested more than ${MOST_DEPTH} levels deep. Is a closing bracket missing?`;
const TOO_LONG = `The JSON that starts here is longer than ${limits.conversationChars} characters. Close it, or put each conversation on a line of its own.`;

async function* textOf(file: string): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for await (const bytes of createReadStream(file)) yield decoder.decode(bytes, { stream: true });
    yield decoder.decode();
  } catch (error) {
    const problem =
      error instanceof TypeError
        ? "It is not UTF-8 text. Save it as UTF-8."
        : `It cannot be read (${messageOf(error)}). Name a file of recorded conversations.`;
    throw new TranscriptError(file, undefined, problem);
  }
}

async function parsed(file: string, text: string, line: number): Promise<Piece> {
  try {
    return { value: readJsonKeepingDigits(text), text, line };
  } catch {
    // `JSON.parse` does not always say where.
    const { visit, printParseErrorCode } = await import("jsonc-parser");
    let first: { problem: string; lines: number } | undefined;
    const onError = (code: number, _offset: number, _length: number, lines: number): void => {
      first ??= { problem: printParseErrorCode(code).replace(/\B[A-Z]/g, " $&"), lines };
    };
    visit(text, { onError }, { disallowComments: true });
    const cause = first ? ` (${first.problem.toLowerCase()})` : "";
    throw new TranscriptError(file, line + (first?.lines ?? 0), `This is not valid JSON${cause}. Correct it.`);
  }
}

/** The line of what is at `path` in a piece, or of the nearest thing around it. */
export async function lineIn({ text, line }: Piece, path: (string | number)[]): Promise<number> {
  const { parseTree, findNodeAtLocation } = await import("jsonc-parser");
  let node = parseTree(text);
  for (const key of path) node = (node && findNodeAtLocation(node, [key])) ?? node;
  return line + text.slice(0, node?.offset).split("\n").length - 1;
}
