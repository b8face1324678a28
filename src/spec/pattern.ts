import { RE2JS } from "re2js";

const MAX_CACHED = 1000;

const compiled = new Map<string, (text: string) => boolean>();

/** An unanchored test that takes linear time. Throws for lookaround, a backreference or bad syntax. */
export function compilePattern(pattern: string): (text: string) => boolean {
  let test = compiled.get(pattern);
  if (!test) {
    const expression = RE2JS.compile(RE2JS.translateRegExp(pattern));
    test = (text) => expression.test(text);
    if (compiled.size >= MAX_CACHED) compiled.clear();
    compiled.set(pattern, test);
  }
  return test;
}
