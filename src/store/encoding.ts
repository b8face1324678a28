// A caller's string is stored as JSON, because a database's text has no room for NUL or for half a character.

export function encode(text: string): string {
  return JSON.stringify(text);
}

export function encodeOptional(text: string | undefined): string | null {
  return text === undefined ? null : encode(text);
}

export function decode(column: string): string {
  return JSON.parse(column);
}
