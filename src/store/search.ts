// Finding sessions by words. Both stores index each word of a head's texts, and keep the texts as words in their order.
import { InvalidInputError } from "../base/errors.js";

const LONGEST_SEARCH = 200;
/** Past the last of these many matches, walking the listing finds a page sooner than sorting them would. */
const FEW_MATCHES = [1_000, 20_000];
const MOST_WORDS_COUNTED = 16;

/** These scripts put no space between words, so each character counts as one. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

/** A stretch of the index, ends included. */
export type WordRange = { from: string; to: string };

export interface Search {
  /** Each must be somewhere in a session's `searchText`. */
  phrases: string[];
  /** A session that matches has a word in every one of these. */
  ranges: WordRange[];
}

/** Without case, accents or punctuation. */
function wordsOf(text: string): string[] {
  // Every turn indexes its session, and the Unicode tables are slow.
  if (/^[ -~]*$/.test(text)) return text.toLowerCase().match(/[a-z0-9]{1,60}/g) ?? [];
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ς", "σ");
  return plain.replace(UNSPACED, " $& ").match(/[\p{L}\p{N}]{1,60}/gu) ?? [];
}

/** Each word has a space before it, and a bar keeps a phrase from running on into the next text. */
export function searchText(texts: readonly string[]): string {
  return texts.map((text) => ` ${wordsOf(text).join(" ")}`).join("|");
}

export function indexedWords(text: string | null): Set<string> {
  return new Set(text?.match(/[^ |]+/g));
}

/** Every part between spaces must match, in any order. A part's last word may be only the start of one. */
export function readSearch(text = ""): Search | undefined {
  if (typeof text !== "string" || text.length > LONGEST_SEARCH) {
    throw new InvalidInputError(`A search must be text of at most ${LONGEST_SEARCH} characters.`);
  }
  if (text.trim() === "") return undefined;
  const parts = text
    .split(/\s+/)
    .map(wordsOf)
    .filter((words) => words.length > 0);
  const rangesOf = (words: string[]): WordRange[] =>
    words.map((from, index) => ({ from, to: index < words.length - 1 ? from : `${from}\u{10ffff}` }));
  return {
    phrases: parts.map((words) => ` ${words.join(" ")}`),
    // Nothing but punctuation asks for the empty word, which no session has.
    ranges: parts.length > 0 ? parts.flatMap(rangesOf) : [{ from: "", to: "" }],
  };
}

/** The range to start from, unless every word is common. `count` need not count past `most`. */
export async function rarestRange(
  { ranges }: Search,
  count: (range: WordRange, most: number) => Promise<number>,
): Promise<WordRange | undefined> {
  for (let fewest of FEW_MATCHES) {
    let rarest: WordRange | undefined;
    for (const range of ranges.slice(0, MOST_WORDS_COUNTED)) {
      const matches = await count(range, fewest);
      if (matches < fewest) [rarest, fewest] = [range, matches];
    }
    if (rarest) return rarest;
  }
  return undefined;
}
