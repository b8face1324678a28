import { ConfigurationError, messageOf } from "../base/errors.js";
import { limits } from "../base/limits.js";
import { quoted } from "../base/text.js";
import type { PathAccess } from "../policy/scope.js";
import { DEFAULT_TOOLS } from "../spec/tool-names.js";
import { fromAiSdkTool } from "./ai-sdk-tool.js";
import { invalidArguments } from "./define-tool.js";
import { ReservedToolNameError } from "./errors.js";
import { prepareSchema } from "./host-schema.js";
import type { AiSdkTool, HostTool, HostToolContext, HostTools } from "./host-tool.js";
import { resultText } from "./result-text.js";
import { type ReturnContext, withoutFiles } from "./returned-files.js";
import type { Tool } from "./tool.js";
import { typedArguments } from "./typed-arguments.js";

export interface PreparedHostTool extends Tool<HostToolContext & ReturnContext> {
  /** A model's arguments, with each string read as the type that the schema wants there. */
  typed(args: Record<string, unknown>): Record<string, unknown>;
  paths: Record<string, PathAccess>;
  readOnly: boolean;
  idempotent: boolean;
  timeoutMs: number;
}

const KEYS = ["description", "inputSchema", "paths", "readOnly", "idempotent", "timeoutMs", "handler"];
const ACCESSES: readonly PathAccess[] = ["read", "list", "search", "write", "remove", "execute"];
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export async function prepareHostTools<Schemas>(
  tools: HostTools<Schemas> | undefined,
): Promise<Map<string, PreparedHostTool>> {
  const given: unknown = tools ?? {};
  if (typeof given !== "object" || Array.isArray(given) || given instanceof Map) {
    throw new ConfigurationError("'tools' must be an object that maps each tool's name to its definition.");
  }
  const prepared = new Map<string, PreparedHostTool>();
  for (const [name, tool] of Object.entries(given as HostTools)) {
    if (name.startsWith("archmax_") || ["eval", "task", ...DEFAULT_TOOLS].includes(name)) {
      throw new ReservedToolNameError(
        `The tool name '${name}' is reserved, like every built-in tool, 'eval', 'task' and 'archmax_*'. Rename the tool.`,
      );
    }
    try {
      prepared.set(name, await prepare(name, isAiSdkTool(tool) ? await fromAiSdkTool(tool) : tool));
    } catch (cause) {
      throw new ConfigurationError(`The tool '${name}' cannot be used: ${messageOf(cause)}`, { cause });
    }
  }
  return prepared;
}

function isAiSdkTool(tool: HostTools[string]): tool is AiSdkTool {
  return typeof Object(tool).execute === "function" && tool.handler === undefined;
}

async function prepare(name: string, tool: HostTool<unknown>): Promise<PreparedHostTool> {
  const problem = definitionProblem(name, tool);
  if (problem) throw new ConfigurationError(problem);
  const { description, paths = {}, readOnly = false, idempotent = readOnly, timeoutMs = limits.toolTimeoutMs } = tool;
  const { parameters, check } = await prepareSchema(tool.inputSchema);
  for (const argument of Object.keys(paths)) {
    // A misspelt name would leave the real argument ungoverned.
    if (parameters.properties && !Object.hasOwn(parameters.properties, argument)) {
      throw new ConfigurationError(`'paths' names '${argument}', which is not a property of its inputSchema.`);
    }
  }
  return {
    name,
    description,
    parameters,
    paths,
    readOnly,
    idempotent,
    timeoutMs,
    typed: typedArguments(parameters),
    async parse(args) {
      const checked = await check(JSON.parse(JSON.stringify(args)));
      return "problems" in checked ? invalidArguments(name, checked.problems) : checked;
    },
    async run(input, context) {
      const result = await withoutFiles(await tool.handler(input as Record<string, unknown>, context), context);
      return resultText(name, result);
    },
  };
}

function definitionProblem(name: string, tool: HostTool<unknown>): string | undefined {
  if (name.trim() === "" || name === "*") return "give it a name.";
  if (typeof tool !== "object" || tool === null) return "define it as { description, inputSchema, handler }.";
  const { description, handler, paths = {}, readOnly = false, idempotent = readOnly, timeoutMs = 1 } = tool;
  const unknown = Object.keys(tool).filter((key) => !KEYS.includes(key));
  if (unknown.length > 0) return `it has the unknown key ${quoted(unknown)}; a tool takes ${quoted(KEYS)}.`;
  if (typeof description !== "string") return "'description' must be a string.";
  if (typeof handler !== "function") return "'handler' must be a function.";
  if (typeof readOnly !== "boolean") return "'readOnly' must be true or false.";
  if (typeof idempotent !== "boolean") return "'idempotent' must be true or false.";
  if (readOnly && !idempotent) return "a 'readOnly' tool is always idempotent. Remove 'idempotent: false'.";
  if (!(typeof timeoutMs === "number" && timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS)) {
    return `'timeoutMs' must be a number above 0 and at most ${LONGEST_TIMER_MS}.`;
  }
  if (
    typeof paths !== "object" ||
    paths === null ||
    !Object.values(paths).every((access) => ACCESSES.includes(access))
  ) {
    return `'paths' must map each path argument to one of ${quoted(ACCESSES)}.`;
  }
  return undefined;
}
