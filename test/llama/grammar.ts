// Tells whether a grammar in llama.cpp's notation (GBNF) admits a text.

/** Where a match that starts at `at` can end. */
type Matcher = (at: number) => number[];

const TOKEN = /"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|[\w-]+|\S/g;
const COUNTS = { "*": [0, Infinity], "+": [1, Infinity], "?": [0, 1] };

export function admits(grammar: string, rule: string, text: string) {
  const sources = new Map(grammar.split("\n").map((line) => line.split(" ::=") as [string, string]));
  const compiled = new Map<string, Matcher>();
  const distinct = (ends: number[]) => [...new Set(ends)];

  function named(name: string): Matcher {
    const source = sources.get(name);
    if (source === undefined) throw new Error(`The grammar has no rule '${name}'.`);
    return (at) => {
      if (!compiled.has(name)) compiled.set(name, choice(source.match(TOKEN) ?? []));
      return compiled.get(name)(at);
    };
  }

  function choice(tokens: string[]): Matcher {
    const options: Matcher[][] = [[]];
    for (let token = tokens.shift(); token !== undefined && token !== ")"; token = tokens.shift()) {
      const sequence = options.at(-1);
      if (token === "|") options.push([]);
      else if (/^[*+?{]/.test(token)) sequence.push(repeated(sequence.pop(), token));
      else sequence.push(token === "(" ? choice(tokens) : single(token));
    }
    const endsOf = (sequence: Matcher[], at: number) =>
      sequence.reduce((ends, next) => distinct(ends.flatMap(next)), [at]);
    return (at) => distinct(options.flatMap((sequence) => endsOf(sequence, at)));
  }

  function single(token: string): Matcher {
    if (token.startsWith('"')) {
      const literal = JSON.parse(token);
      return (at) => (text.startsWith(literal, at) ? [at + literal.length] : []);
    }
    if (!token.startsWith("[")) return named(token);
    const characters = new RegExp(token);
    return (at) => (characters.test(text.charAt(at)) ? [at + 1] : []);
  }

  function repeated(item: Matcher, count: string): Matcher {
    const [least, most = least] =
      COUNTS[count] ??
      count
        .slice(1, -1)
        .split(",")
        .map((bound) => (bound ? +bound : Infinity));
    return (at) => {
      const ends = new Set<number>();
      for (let times = 0, reached = [at]; times <= most && reached.length > 0; times++) {
        if (times >= least) for (const end of reached) ends.add(end);
        reached = distinct(reached.flatMap(item)).filter((end) => !ends.has(end));
      }
      return [...ends];
    };
  }

  return named(rule)(0).includes(text.length);
}
