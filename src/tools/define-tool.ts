import * as z from "zod/mini";
import { quoted, shorten } from "../base/text.js";
import type { JsonSchema } from "../spec/machine.js";
import type { Parsed, Tool } from "./tool.js";

interface ToolDefinition<Context, Schema extends z.ZodMiniObject> {
  name: string;
  description: string;
  input: Schema;
  run(input: z.output<Schema>, context: Context): string | Promise<string>;
}

const MAX_PROBLEMS = 5;

/** Defines a built-in tool. Curried, so that `Context` is stated while the input's type is inferred. */
export function defineTool<Context>(): <Schema extends z.ZodMiniObject>(
  definition: ToolDefinition<Context, Schema>,
) => Tool<Context> {
  return ({ name, description, input, run }) => {
    let parameters: JsonSchema | undefined;
    return {
      name,
      description,
      get parameters() {
        parameters ??= minimalJsonSchema(input);
        return parameters;
      },
      parse: (args) => parseArguments(name, input, args),
      run,
    };
  };
}

/** The answer to a call whose arguments miss the tool's schema. */
export function invalidArguments(tool: string, problems: readonly string[]): { problem: string } {
  const shown = problems.slice(0, MAX_PROBLEMS).map((problem) => shorten(problem, 300));
  if (problems.length > MAX_PROBLEMS) shown.push(`and ${problems.length - MAX_PROBLEMS} more`);
  return { problem: `Invalid arguments for ${tool}: ${shown.join("; ")}` };
}

function parseArguments(tool: string, schema: z.ZodMiniObject, args: Record<string, unknown>): Parsed<unknown> {
  const given: Record<string, unknown> = {};
  const problems: string[] = [];
  for (const [name, value] of Object.entries(args)) {
    if (!Object.hasOwn(schema.shape, name)) {
      problems.push(`unknown argument '${name}' (it takes ${quoted(Object.keys(schema.shape)) || "none"})`);
    } else if (value !== null || schema.shape[name]?._zod.optin === undefined) {
      // Many models fill the optional arguments that they do not use with null.
      given[name] = value;
    }
  }
  const result = schema.safeParse(given, { error: describeIssue });
  for (const { path, message } of result.error?.issues ?? []) {
    problems.push(path.length > 0 ? `'${path.join(".")}' ${message}` : message);
  }
  return problems.length > 0 ? invalidArguments(tool, problems) : { input: result.data };
}

function describeIssue(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return "is required";
  switch (issue.code) {
    case "invalid_type":
      return `must be of type ${JSON_TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case "invalid_value":
      return `must be one of ${quoted(issue.values.map(String))}`;
    case "too_small":
      return `must ${boundVerb(issue.origin)} ${issue.inclusive ? "at least" : "above"} ${issue.minimum}`;
    case "too_big":
      return `must ${boundVerb(issue.origin)} ${issue.inclusive ? "at most" : "below"} ${issue.maximum}`;
    case "unrecognized_keys":
      return `has no field ${quoted(issue.keys)}`;
    default:
      return "is not valid";
  }
}

const JSON_TYPE_NAMES: Record<string, string> = { int: "integer", record: "object" };

function boundVerb(origin: string): string {
  return origin === "string" || origin === "array" ? "have a length of" : "be";
}

/** Leaves out the keywords that cost tokens without telling a model anything, and that some providers refuse. */
function minimalJsonSchema(schema: z.ZodMiniObject): JsonSchema {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, {
    io: "input",
    override: ({ jsonSchema }) => {
      delete jsonSchema.propertyNames;
      delete jsonSchema.additionalProperties;
      delete jsonSchema.minLength;
      delete jsonSchema.maxLength;
      if (jsonSchema.type === "integer") {
        delete jsonSchema.minimum;
        delete jsonSchema.maximum;
      }
    },
  });
  return parameters;
}
