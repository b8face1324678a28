/** At most `length` code units from the start of `text`, never ending in half a character. */
export function head(text: string, length: number): string {
  const splitsPair = (text.codePointAt(length - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? length - 1 : length);
}

/** `text` if it fits in `length` code units, otherwise its start and an ellipsis. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${head(text, length - 1)}…`;
}

/** Names as a message lists them: `'a', 'b'`. */
export function quoted(names: Iterable<string>): string {
  return Array.from(names, (name) => `'${name}'`).join(", ");
}

/** `text` with `***` for the password of each URL in it. */
export function hidePasswords(text: string): string {
  return text.replace(/(:\/\/[^\s:/]*:)[^\s/]+@/g, "$1***@").replace(/([?&](?:ssl)?password=)[^\s&'"]+/gi, "$1***");
}
