// A sub-workflow that a mock answers. It is still a dispatch, and what the mock gives is held to the child's signature.

import { isObject } from "../../base/json.js";
import { quoted } from "../../base/text.js";
import { parseJson } from "../../model/json.js";
import { listIssues, signatureIssues } from "../../session/signature-issues.js";
import type { SignatureEntry } from "../../spec/machine.js";
import type { Turn } from "../turn.js";
import { resultOfReturns } from "./child-result.js";
import type { Result } from "./results.js";

interface MockedChild {
  workflow: string;
  number: number;
  /** What its `manual` trigger returns. */
  signature: readonly SignatureEntry[];
  /** The JSON of `{ message, returns }`, or of the returns alone. A `file` return is a path in the caller's session. */
  mocked: string;
}

export async function resultOfMock(
  caller: Turn,
  { workflow, number, signature, mocked }: MockedChild,
): Promise<Result> {
  if (signature.length === 0) return { text: mocked };
  const declared = signature.map(({ name }) => name);
  const refuse = (problem: string): Result => {
    const error = `The mock of the sub-workflow '${workflow}' must give its returns, ${quoted(declared)}: ${problem}.`;
    caller.host.emit(caller.session, { type: "warning", message: error });
    return { error };
  };

  const given = parseJson(mocked);
  const whole = isObject(given) && isObject(given.returns) && !declared.includes("returns") ? given : undefined;
  const returns = whole?.returns ?? given;
  if (!isObject(returns)) return refuse("write its result as { message, returns: { … } }");
  const missing = declared.filter((name) => !Object.hasOwn(returns, name));
  if (missing.length > 0) return refuse(`it lacks ${quoted(missing)}`);

  // As in a child's own answer, null stands for a return that was not set.
  const set = signature.filter(({ name }) => returns[name] !== null);
  const stored = caller.runtimeFiles();
  const issues = await signatureIssues(set, returns, { now: caller.host.now(), files: () => stored });
  if (issues.length > 0) return refuse(listIssues(issues));

  const files = new Map<string, Uint8Array>();
  for (const { name, type } of set) if (type === "file") files.set(name, await stored.read(String(returns[name])));
  const values = new Map(set.map(({ name }) => [name, returns[name]]));
  return resultOfReturns(caller, number, { message: String(whole?.message ?? ""), declared, values, files });
}
