import type { SignatureEntry } from "../spec/machine.js";
import { fileSizeIssue, type SignatureIssue, signatureValueIssues } from "../spec/signature.js";
import type { Files } from "./tool.js";

/** Holds values to a signature, down to whether each file is there and may be read. */
export async function signatureIssues(
  entries: readonly SignatureEntry[],
  values: Record<string, unknown>,
  context: { now: number; files: () => Pick<Files, "stat"> },
): Promise<SignatureIssue[]> {
  const issues = signatureValueIssues(entries, values, { now: context.now });
  for (const entry of entries) {
    const { name, type } = entry;
    if (type !== "file" || issues.some((issue) => issue.name === name)) continue;
    const path = String(values[name]);
    const file = await context.files().stat(path);
    const message = file
      ? fileSizeIssue(entry, file.size)
      : `'${name}' must be a file, but there is no readable file at '${path}'`;
    if (message) issues.push({ name, kind: "invalid", message });
  }
  return issues;
}

export function listIssues(issues: readonly { message: string }[]): string {
  return issues.map(({ message }) => message).join("; ");
}
