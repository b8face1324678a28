import type { Diagnostic } from "../spec/diagnostics.js";
import { readAuthored } from "../workspace/folders.js";
import { safe, type Terminal } from "./terminal.js";

const EXCERPT_CHARS = 160;

/** Each problem, with the line that it is on and a caret under its column. */
export function printDiagnostics(terminal: Terminal, rootDir: string, diagnostics: readonly Diagnostic[]): void {
  const sources = new Map<string, string[]>();
  for (const { severity, field, message, file, line, column } of diagnostics) {
    if (!sources.has(file)) {
      const text = readAuthored(rootDir, file);
      sources.set(file, typeof text === "string" ? text.split("\n") : []);
    }
    const colour = severity === "error" ? "red" : "yellow";
    terminal.line([colour, `${severity}: `], ["bold", message]);
    terminal.line(["cyan", `  ${file}:${line}:${column}`], ["dim", field && `  ${field}`]);
    const source = sources.get(file)?.[line - 1];
    if (source?.trim()) {
      const start = Math.max(0, column - EXCERPT_CHARS / 2);
      const indent = safe(source.slice(start, column - 1)).replace(/[^\t]/g, " ");
      terminal.line(["dim", `  ${line} | `], source.slice(start, start + EXCERPT_CHARS));
      terminal.line(["dim", `  ${" ".repeat(String(line).length)} | `], indent, [colour, "^"]);
    }
    terminal.line();
  }
}
