/** Whether a whole text matches. */
export type Matcher = (text: string) => boolean;

/** A node of an automaton. One with `accepts` reads a character; any other passes straight on to all of `next`. */
interface Node {
  accepts?: (code: number) => boolean;
  next: Node[];
  /** The last step that reached it. */
  reached: number;
}

const SLASH = 0x2f;
const anyCharacter = (): boolean => true;
const notSlash = (code: number): boolean => code !== SLASH;
const isSlash = (code: number): boolean => code === SLASH;

/** Matches the empty text. It keeps the pieces on either side of it from being read as one wildcard. */
export const EMPTY_GLOB = "{,}";

/** The glob that matches `text` and nothing else. */
export function escapeGlob(text: string): string {
  return text.replace(/[\\*?[\]{},!^]/g, "\\$&");
}

/** The one text that a glob without wildcards matches. */
export function literalOf(glob: string): string | undefined {
  return /[*?[{]/.test(glob.replace(/\\./gs, "")) ? undefined : glob.replace(/\\(.)/gs, "$1");
}

/**
 * Compiles `*`, `**`, `?`, `[a-z]`, `{a,b}` and `\`; every other character stands for itself. Models supply texts and
 * patterns alike, and glob libraries compile to backtracking expressions, so this runs an automaton in linear time.
 */
export function compileGlob(glob: string): Matcher {
  const literal = literalOf(glob);
  if (literal !== undefined) return (text) => text === literal;
  if (glob === "**") return anyCharacter;

  const { start, end } = buildAutomaton(Array.from(glob));
  let step = 0;
  /** The reading nodes that `pending` leads to. */
  const settle = (pending: Node[]): Node[] => {
    const readers: Node[] = [];
    step += 1;
    for (let node = pending.pop(); node; node = pending.pop()) {
      if (node.reached === step) continue;
      node.reached = step;
      if (node.accepts) readers.push(node);
      else for (const next of node.next) pending.push(next);
    }
    return readers;
  };
  return (text) => {
    let readers = settle([start]);
    for (let index = 0; index < text.length; index++) {
      if (readers.length === 0) return false;
      const code = text.codePointAt(index) ?? 0;
      if (code > 0xffff) index++;
      const pending: Node[] = [];
      for (const reader of readers) if (reader.accepts?.(code)) pending.push(...reader.next);
      readers = settle(pending);
    }
    return end.reached === step;
  };
}

function buildAutomaton(glob: string[]): { start: Node; end: Node } {
  const punctuation = alternationPunctuation(glob);
  const start: Node = { next: [], reached: 0 };
  const groups: { fork: Node; join: Node }[] = [];
  const endsSegment = (index: number): boolean =>
    index === glob.length || (punctuation.has(index) && glob[index] !== "{");
  const startsSegment = (index: number): boolean =>
    index === 0 || glob[index - 1] === "/" || punctuation.has(index - 1);
  let tail = start;

  for (let index = 0; index < glob.length; index++) {
    const character = glob[index];
    const classEnd = character === "[" ? endOfClass(glob, index) : undefined;
    if (punctuation.has(index)) {
      if (character === "{") groups.push({ fork: tail, join: { next: [], reached: 0 } });
      const { fork, join } = groups.at(-1) as (typeof groups)[number];
      if (character !== "{") tail.next.push(join);
      if (character === "}") groups.pop();
      tail = character === "}" ? join : after(fork);
    } else if (character === "/" && glob[index + 1] === "*" && glob[index + 2] === "*" && endsSegment(index + 3)) {
      // `folder/**` covers the folder itself.
      tail = optional(tail, repeat(read(tail, isSlash), anyCharacter));
      index += 2;
    } else if (character === "*") {
      const first = index;
      while (glob[index + 1] === "*") index++;
      const looped = repeat(tail, index > first ? anyCharacter : notSlash);
      // `**/` may stand for no folder at all.
      const spansFolders = index > first && startsSegment(first) && glob[index + 1] === "/";
      tail = spansFolders ? optional(tail, read(looped, isSlash)) : looped;
      if (spansFolders) index++;
    } else if (character === "?") {
      tail = read(tail, notSlash);
    } else if (classEnd !== undefined) {
      tail = read(tail, characterClass(glob.slice(index + 1, classEnd)));
      index = classEnd;
    } else {
      if (character === "\\" && index + 1 < glob.length) index++;
      const expected = glob[index]?.codePointAt(0);
      tail = read(tail, (code) => code === expected);
    }
  }
  return { start, end: tail };
}

function after(previous: Node, accepts?: Node["accepts"]): Node {
  const node: Node = { accepts, next: [], reached: 0 };
  previous.next.push(node);
  return node;
}

function read(tail: Node, accepts: Node["accepts"]): Node {
  return after(after(tail, accepts));
}

function repeat(tail: Node, accepts: Node["accepts"]): Node {
  const loop = after(tail);
  after(loop, accepts).next.push(loop);
  return after(loop);
}

function optional(from: Node, to: Node): Node {
  from.next.push(to);
  return to;
}

/** The positions of the braces and commas that form alternations. A brace with no partner or no comma is plain text. */
function alternationPunctuation(glob: string[]): Set<number> {
  const positions = new Set<number>();
  const open: number[][] = [];
  for (let index = 0; index < glob.length; index++) {
    const character = glob[index];
    if (character === "\\") index++;
    else if (character === "[") index = endOfClass(glob, index) ?? index;
    else if (character === "{") open.push([index]);
    else if (character === ",") open.at(-1)?.push(index);
    else if (character === "}") {
      const group = open.pop() ?? [];
      if (group.length > 1) for (const position of [...group, index]) positions.add(position);
    }
  }
  return positions;
}

function endOfClass(glob: string[], start: number): number | undefined {
  for (let index = start + 1; index < glob.length && glob[index] !== "/"; index++) {
    if (glob[index] === "\\") index++;
    else if (glob[index] === "]" && index > start + 1) return index;
  }
  return undefined;
}

function characterClass(body: string[]): (code: number) => boolean {
  const negated = body.length > 1 && (body[0] === "!" || body[0] === "^");
  const members = body.slice(negated ? 1 : 0).join("");
  const ranges = Array.from(members.matchAll(/\\?(.)(?:-\\?(.))?/gsu), ([, low = "", high = low]) => ({
    low: low.codePointAt(0) ?? 0,
    high: high.codePointAt(0) ?? 0,
  }));
  return (code) => code !== SLASH && ranges.some(({ low, high }) => low <= code && code <= high) !== negated;
}
