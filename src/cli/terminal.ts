// Everything that the CLI writes goes through here, so that no one's text reaches a terminal as control codes.
import { styleText } from "node:util";

export type Style = Extract<Parameters<typeof styleText>[0], string>;

/** Control characters other than tab and line feed, and the marks that reorder text. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text with each unsafe character spelled out as JSON would. */
export function safe(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** A piece of a line. A bare string has no style. */
export type Span = string | [style: Style, text: string];

export class Terminal {
  readonly #stream: NodeJS.WriteStream;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    // A reader that has gone away, as `head` does, must not stop a turn.
    stream.on("error", () => {});
  }

  get isInteractive(): boolean {
    return this.#stream.isTTY === true && process.env.TERM !== "dumb";
  }

  get columns(): number {
    return this.#stream.columns || 120;
  }

  render(...spans: Span[]): string {
    const isColoured = this.isInteractive && this.#stream.hasColors();
    return spans
      .map((span) => {
        if (typeof span === "string") return safe(span);
        return isColoured ? styleText(span[0], safe(span[1]), { validateStream: false }) : safe(span[1]);
      })
      .join("");
  }

  write(...spans: Span[]): void {
    this.#stream.write(this.render(...spans));
  }

  line(...spans: Span[]): void {
    this.write(...spans, "\n");
  }

  json(value: unknown, indent?: number): void {
    this.line(JSON.stringify(value, undefined, indent));
  }

  /** For bytes that go to a pipe or a file. */
  bytes(bytes: Uint8Array): void {
    this.#stream.write(bytes);
  }

  clearLine(): void {
    this.#stream.cursorTo(0);
    this.#stream.clearLine(0);
  }

  flushed(): Promise<void> {
    return new Promise((done) => this.#stream.write("", () => done()));
  }
}

export const stdout = new Terminal(process.stdout);
export const stderr = new Terminal(process.stderr);

/** Rows with their columns lined up under a dim heading. */
export function printTable(heading: string[], rows: Span[][]): void {
  const widthOf = (span: Span = ""): number => safe(typeof span === "string" ? span : span[1]).length;
  const all = [heading.map((title): Span => ["dim", title]), ...rows];
  const widths = heading.map((_, column) => all.reduce((widest, row) => Math.max(widest, widthOf(row[column])), 0));
  for (const row of all) {
    const gap = (column: number): string => " ".repeat((widths[column] ?? 0) - widthOf(row[column]) + 2);
    const last = row.findLastIndex((span) => widthOf(span) > 0);
    stdout.line(...row.flatMap((span, column) => (column < last ? [span, gap(column)] : [span])));
  }
}

/** A command line that a POSIX shell reads back as exactly these arguments. */
export function shellCommand(args: readonly string[]): string {
  return args.map((arg) => (/^[\w@%+=:,./-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", "'\\''")}'`)).join(" ");
}

/** A whole number with its thousands apart. `toLocaleString` takes 9 ms to load its data. */
export function figure(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}
