import * as z from "zod/mini";
import { ConfigurationError } from "../base/errors.js";
import { located, schemaCheck } from "../spec/json-schema.js";
import type { JsonSchema } from "../spec/machine.js";

/** What the runtime uses of a Standard Schema (standardschema.dev), which Zod's schemas are. */
interface StandardSchema {
  readonly "~standard": {
    validate(value: unknown): StandardResult | Promise<StandardResult>;
    readonly jsonSchema?: {
      input(options: { target: "draft-2020-12"; libraryOptions?: Record<string, unknown> }): JsonSchema;
    };
  };
}

interface StandardResult {
  readonly value?: unknown;
  readonly issues?: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[];
}

export type InputSchema = StandardSchema | JsonSchema;

/** What a handler receives for a schema. */
export type InputOf<Schema> = Schema extends { readonly "~standard": { readonly types?: { output: infer Output } } }
  ? Output
  : Record<string, unknown>;

type Checked = { input: unknown } | { problems: string[] };

interface PreparedSchema {
  parameters: JsonSchema;
  check(args: Record<string, unknown>): Promise<Checked>;
}

export async function prepareSchema(schema: InputSchema): Promise<PreparedSchema> {
  if (!schema || Array.isArray(schema) || !["object", "function"].includes(typeof schema)) {
    throw new ConfigurationError("'inputSchema' must be a JSON Schema or a Zod schema.");
  }
  const standard = isStandard(schema);
  const { $schema, ...described }: JsonSchema = standard ? jsonSchemaOf(schema) : JSON.parse(JSON.stringify(schema));
  if ((described.type ?? "object") !== "object") {
    throw new ConfigurationError("'inputSchema' must describe an object, whose properties are the arguments.");
  }
  const parameters = { type: "object", ...described };
  const check = standard ? standardCheck(schema) : jsonSchemaCheck(parameters, $schema);
  return {
    parameters,
    async check(args) {
      const checked = await check(args);
      // Many models fill the optional arguments that they do not use with null.
      const given = Object.entries(args).filter(([, value]) => value !== null);
      if ("input" in checked || given.length === Object.keys(args).length) return checked;
      const retried = await check(Object.fromEntries(given));
      return "input" in retried ? retried : checked;
    },
  };
}

function isStandard(schema: InputSchema): schema is StandardSchema {
  return "~standard" in schema && typeof (schema as StandardSchema)["~standard"].validate === "function";
}

/** What a model is asked for where Zod makes from JSON a type that JSON lacks. */
const COERCED_FROM: Record<string, JsonSchema> = {
  date: { type: "string", format: "date-time" },
  bigint: { type: "string", pattern: "^-?[0-9]+$" },
};
const NEVER_IN_JSON = ["date", "bigint", "map", "set", "symbol", "function"];

const ZOD_OPTIONS: Pick<z.core.ToJSONSchemaParams, "unrepresentable" | "override"> = {
  unrepresentable: "any",
  override({ zodSchema, jsonSchema, path }) {
    const { def } = zodSchema._zod;
    if ("coerce" in def && def.coerce) Object.assign(jsonSchema, COERCED_FROM[def.type]);
    else if (NEVER_IN_JSON.includes(def.type)) {
      const remedy = def.type in COERCED_FROM ? `z.coerce.${def.type}()` : "a type that JSON has";
      throw new ConfigurationError(`no JSON argument can be the z.${def.type}() at '${path.at(-1)}'. Use ${remedy}.`);
    }
  },
};

function jsonSchemaOf(schema: StandardSchema): JsonSchema {
  const { jsonSchema } = schema["~standard"];
  const libraryOptions = "_zod" in schema ? ZOD_OPTIONS : undefined;
  if (jsonSchema) return jsonSchema.input({ target: "draft-2020-12", libraryOptions });
  if (libraryOptions) return z.toJSONSchema(schema as z.ZodMiniType, { io: "input", ...libraryOptions });
  throw new ConfigurationError("its 'inputSchema' cannot describe itself as JSON Schema. Use Zod 4, or a JSON Schema.");
}

function standardCheck(schema: StandardSchema): PreparedSchema["check"] {
  return async (args) => {
    const { value, issues } = await schema["~standard"].validate(args);
    if (!issues) return { input: value };
    const problems = issues.map(({ message, path = [] }) =>
      located(
        path.map((segment) => String(typeof segment === "object" ? segment.key : segment)),
        message,
      ),
    );
    return { problems };
  };
}

function jsonSchemaCheck(schema: JsonSchema, dialect: unknown): PreparedSchema["check"] {
  return async (args) => {
    const problems = schemaCheck(schema, dialect)(args);
    return problems.length === 0 ? { input: args } : { problems };
  };
}
