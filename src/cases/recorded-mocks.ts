// The mocks that stand in for all that a stored session asked of the world outside it.
import { isObject, lostDigits } from "../base/json.js";
import { parseJson } from "../model/json.js";
import { sameJson } from "../policy/variables.js";
import { holdsFingerprint } from "../tools/returned-files.js";
import type { Mock } from "./case-schema.js";
import { literally } from "./match.js";
import { ANY_HOST_TOOL } from "./mocks.js";

export interface RecordedCall {
  tool: string;
  input: Record<string, unknown>;
  answer: { result: string } | { error: string };
}

/** Calls are in the order they were made. No host tool is left to run for real, whatever the workflow later asks. */
export function mocksOf(calls: readonly RecordedCall[]): Mock[] {
  const byRequest = new Map<string, { call: RecordedCall; times: number }[]>();
  for (const call of calls) {
    const request = JSON.stringify([call.tool, call.input], withSortedKeys);
    const runs = byRequest.get(request) ?? [];
    byRequest.set(request, runs);
    const last = runs.at(-1);
    if (last && sameJson(last.call.answer, call.answer)) last.times++;
    else runs.push({ call, times: 1 });
  }
  // `whenInput` matches partly, so a tool's fuller inputs must come before those that they contain.
  const tools = [...new Set(calls.map(({ tool }) => tool))];
  const rank = (runs: { call: RecordedCall }[]): number => tools.indexOf(runs[0]?.call.tool ?? "");
  const mocks = [...byRequest]
    .sort(([left, leftRuns], [right, rightRuns]) => rank(leftRuns) - rank(rightRuns) || right.length - left.length)
    .flatMap(([, runs]) =>
      runs.map(
        ({ call: { tool, input, answer }, times }, index): Mock => ({
          tool,
          whenInput: literally(withoutFiles(input)) as Mock["whenInput"],
          ...(index < runs.length - 1 && { times }),
          ...("error" in answer ? answer : { result: readable(answer.result) }),
        }),
      ),
    );
  return [...mocks, { tool: ANY_HOST_TOOL, error: "The recorded session made no such call." }];
}

/** The log has only the fingerprint of a file that a script passed on, which no call would match. */
function withoutFiles(input: RecordedCall["input"]): RecordedCall["input"] {
  return Object.fromEntries(Object.entries(input).filter(([, value]) => !holdsFingerprint(value)));
}

/** JSON is written as a value, where the mock would give back the very same text. */
function readable(text: string): unknown {
  const value = parseJson(text);
  const isSame = typeof value === "object" && value !== null && JSON.stringify(value) === text && !lostDigits(text);
  return isSame ? value : text;
}

function withSortedKeys(_key: string, value: unknown): unknown {
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).sort(([left], [right]) => (left < right ? -1 : 1)))
    : value;
}
