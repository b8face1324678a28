import { ArchmaxError } from "../base/errors.js";

export interface Diagnostic {
  severity: "error" | "warning";
  /** The dotted path of the field, such as `states.review.transitions.0.to`. Empty for the file as a whole. */
  field: string;
  message: string;
  /** From the workspace folder. */
  file: string;
  line: number;
  column: number;
  /** Set on an error that fails `validate` but not the load, because the runtime refuses the faulty part where it is met. */
  contained?: true;
}

export type FieldPath = readonly (string | number)[];

/** Where checks send what they find. */
export type Report = (severity: Diagnostic["severity"] | "contained", path: FieldPath, message: string) => void;

const ERRORS_LISTED = 20;

export function isError({ severity }: Diagnostic): boolean {
  return severity === "error";
}

export function stopsLoad(diagnostic: Diagnostic): boolean {
  return isError(diagnostic) && !diagnostic.contained;
}

/** An error about a file as a whole. */
export function fileError(file: string, message: string): Diagnostic {
  return { severity: "error", field: "", message, file, line: 1, column: 1 };
}

export function formatDiagnostic({ file, line, column, field, message }: Diagnostic): string {
  return `${file}:${line}:${column}: ${field && `${field}: `}${message}`;
}

/** A workflow, or one of its files, has errors. */
export class WorkflowLoadError extends ArchmaxError {
  override readonly name = "WorkflowLoadError";
  readonly workflow: string;
  readonly diagnostics: Diagnostic[];

  constructor(workflow: string, diagnostics: Diagnostic[]) {
    const errors = diagnostics.filter(isError);
    const lines = errors.slice(0, ERRORS_LISTED).map(formatDiagnostic);
    if (errors.length > ERRORS_LISTED) lines.push(`and ${errors.length - ERRORS_LISTED} more`);
    super(`The workflow '${workflow}' cannot be loaded:\n${lines.map((line) => `  ${line}`).join("\n")}`);
    this.workflow = workflow;
    this.diagnostics = diagnostics;
  }
}
