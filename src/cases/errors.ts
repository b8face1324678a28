import { InvalidInputError } from "../base/errors.js";
import { type Diagnostic, formatDiagnostic } from "../spec/diagnostics.js";

/** A case file is malformed. No case has run. */
export class CaseLoadError extends InvalidInputError {
  override readonly name = "CaseLoadError";
  readonly diagnostics: readonly Diagnostic[];

  constructor(diagnostics: readonly Diagnostic[]) {
    super(["No case was run, since some are malformed:", ...diagnostics.map(formatDiagnostic)].join("\n  "));
    this.diagnostics = diagnostics;
  }
}
