// The words on a drawing. No font can be measured here, so widths are estimates that err on the wide side.
import { shorten } from "../base/text.js";
import type { GraphNode } from "./graph.js";

const LINE_CHARS = 22;
const MAX_LINES = 4;

/** `text` with its line breaks and control characters turned into single spaces. */
export function oneLine(text: string): string {
  return text
    .toWellFormed()
    .replace(/[\s\p{Cc}\uFFFE\uFFFF]+/gu, " ")
    .trim();
}

/** What a node is, in a word or two. */
export function captionOf({ kind, terminal, schedule }: GraphNode): string {
  if (schedule !== undefined) return `trigger · ${oneLine(schedule)}`;
  return terminal ? `${kind} · end` : kind;
}

/** An edge's label as a few short lines. */
export function wrapLabel(label: string): string[] {
  const lines: string[] = [];
  for (const word of oneLine(label).replace(/\.$/, "").split(" ")) {
    const last = lines.at(-1);
    const joins = last !== undefined && (lines.length === MAX_LINES || last.length + word.length < LINE_CHARS);
    lines.push(joins ? `${lines.pop()} ${word}` : word);
  }
  return lines.map((line) => shorten(line, LINE_CHARS + 2)).filter(Boolean);
}

export function textWidth(text: string, fontSize: number): number {
  let ems = 0;
  for (const character of text) {
    if (/[ijlftr .,:'-]/.test(character)) ems += 0.38;
    else if (/[mwA-Z]/.test(character)) ems += 0.88;
    else ems += character < "\u1100" ? 0.63 : 1.1;
  }
  return Math.ceil(ems * fontSize);
}
