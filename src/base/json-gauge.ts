import { limits } from "./limits.js";

/** Leaves room for the fields around a value that is as deep as a variable may be. */
const ENVELOPE_LEVELS = 10;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** Measures JSON text before it is parsed, since the parsed value can take fifty times its memory. */
export class JsonGauge {
  readonly #mostLevels: number;
  #depth = 0;
  #values = 0;
  #isInString = false;
  #isEscaped = false;

  constructor(mostLevels = limits.jsonDepth + ENVELOPE_LEVELS) {
    this.#mostLevels = mostLevels;
  }

  /** Takes the next part of the text. Says what is wrong, as the end of a sentence, once a limit is passed. */
  read(text: string): string | undefined {
    for (let index = 0; index < text.length; index++) {
      if (this.#isInString) index = this.#skipString(text, index);
      else {
        const character = text[index];
        if (character === '"') this.#isInString = true;
        else if (character === "}" || character === "]") this.#depth--;
        else if (character === "{" || character === "[" || character === ",") {
          if (character !== "," && ++this.#depth > this.#mostLevels) {
            return `is nested more than ${limits.jsonDepth} levels deep`;
          }
          if (++this.#values > limits.jsonValues) return `has more than ${limits.jsonValues} values`;
        }
      }
    }
    return undefined;
  }

  /** The index of the closing quote, or one at the end of this part if the string goes on in the next. */
  #skipString(text: string, from: number): number {
    let index = this.#isEscaped ? from + 1 : from;
    for (; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code === QUOTE) break;
      if (code === BACKSLASH) index++;
    }
    this.#isInString = index >= text.length;
    this.#isEscaped = index > text.length;
    return index;
  }
}

/** A sentence for the sender of JSON that must not be parsed. */
export function excessIn(text: string): string | undefined {
  const excess = new JsonGauge().read(text);
  return excess && `This JSON ${excess}. Send it as a file, or in a simpler shape.`;
}
