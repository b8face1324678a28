import { isObject, largeNumberProblem, lostDigits } from "../base/json.js";
import { JsonGauge } from "../base/json-gauge.js";
import { limits } from "../base/limits.js";
import { parseJson } from "./json.js";
import type { ToolCall } from "./port.js";

/** `sent` is JSON text, or the value itself. No arguments at all are `{}`. */
export function readArguments(sent: unknown): Pick<ToolCall, "args" | "malformed"> {
  if (typeof sent === "string" && sent.trim() === "") return { args: {} };
  const excess = typeof sent === "string" && new JsonGauge().read(sent);
  if (excess) return { args: {}, malformed: `The arguments are JSON that ${excess}.` };
  const args = typeof sent === "string" ? parseJson(sent) : (sent ?? {});
  if (args === undefined) return { args: {}, malformed: "The arguments are not valid JSON." };
  if (!isObject(args)) return { args: {}, malformed: "The arguments are not a JSON object." };
  if (nestsDeeperThan(limits.jsonDepth, args)) {
    return { args: {}, malformed: `The arguments are nested more than ${limits.jsonDepth} levels deep.` };
  }
  const problem = typeof sent === "string" ? lostDigits(sent) : largeNumberProblem(args);
  return problem === undefined ? { args } : { args: {}, malformed: problem };
}

function nestsDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(levels - 1, inner));
}
