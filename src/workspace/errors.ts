import { InvalidInputError } from "../base/errors.js";
import { quoted, shorten } from "../base/text.js";
import { didYouMean } from "../spec/suggest.js";

export class UnknownWorkflowError extends InvalidInputError {
  override readonly name = "UnknownWorkflowError";

  constructor(slug: string, known: readonly string[]) {
    super(noSuchWorkflow(slug, known));
  }
}

export function noSuchWorkflow(slug: string, known: readonly string[]): string {
  const others = known.length > 0 ? `The workspace has ${quoted(known)}.` : "Run 'archmax init', or check --root.";
  return `There is no workflow '${shorten(String(slug), 100)}'. ${didYouMean(String(slug), known, others)}`;
}
