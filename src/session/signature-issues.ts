// Holds values to a signature, down to whether each file is there and may be read.
import type { SignatureEntry } from "../spec/machine.js";
import { fileSizeIssue, type SignatureIssue, signatureValueIssues } from "../spec/signature.js";

type Values = Record<string, unknown>;

/** Called only if there is a file to look for. */
type OpenFiles = () => { stat(path: string): Promise<{ size: number } | undefined> };

/** By variable, the size of each readable file that a `file` entry names. */
export type FileSizes = ReadonlyMap<string, number>;

export async function signatureIssues(
  entries: readonly SignatureEntry[],
  values: Values,
  { now, files }: { now: number; files: OpenFiles },
): Promise<SignatureIssue[]> {
  return measuredIssues(entries, values, { now, fileSizes: await measureFiles(entries, values, files) });
}

export async function measureFiles(
  entries: readonly SignatureEntry[],
  values: Values,
  files: OpenFiles,
): Promise<FileSizes> {
  const sizes = new Map<string, number>();
  for (const { name, type } of entries) {
    if (type !== "file" || signatureValueIssues([{ name, type }], values).length > 0) continue;
    const file = await files().stat(String(values[name]));
    if (file) sizes.set(name, file.size);
  }
  return sizes;
}

export function measuredIssues(
  entries: readonly SignatureEntry[],
  values: Values,
  { now, fileSizes }: { now: number; fileSizes: FileSizes },
): SignatureIssue[] {
  const issues = signatureValueIssues(entries, values, { now });
  for (const entry of entries) {
    const { name, type } = entry;
    if (type !== "file" || issues.some((issue) => issue.name === name)) continue;
    const size = fileSizes.get(name);
    const message =
      size === undefined
        ? `'${name}' must be a file, but there is no readable file at '${values[name]}'`
        : fileSizeIssue(entry, size);
    if (message) issues.push({ name, kind: "invalid", message });
  }
  return issues;
}

export function listIssues(issues: readonly { message: string }[]): string {
  return issues.map(({ message }) => message).join("; ");
}
