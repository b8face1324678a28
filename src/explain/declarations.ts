// A workspace's triggers, variables and tools as TypeScript declarations.
import { isObject } from "../base/json.js";
import type { ToolSpec } from "../model/port.js";
import { referredTo } from "../spec/json-schema.js";
import type { Definition, JsonSchema, Machine, SignatureEntry, Trigger } from "../spec/machine.js";
import { camelCased } from "../spec/script-source.js";
import { signatureJsonSchema } from "../spec/signature.js";
import { WORKFLOW_TOOL_PREFIX } from "../spec/tool-names.js";
import { builtInTools } from "../tools/built-in.js";
import { workflowTool } from "../tools/workflow-tool.js";

interface Field {
  name: string;
  type: string;
  optional?: boolean;
  description?: unknown;
}

export function declarationsOf(definitions: readonly Definition[], hostTools: readonly ToolSpec[]): string {
  const workflows = definitions.map((definition): Field => {
    const { machine } = definition;
    const triggers = [...machine.triggers.values()];
    const children = [...definition.children.keys()].flatMap(
      (slug) => workflowTool(definition, WORKFLOW_TOOL_PREFIX + slug) ?? [],
    );
    const type = shape([
      { name: "triggers", type: shape(triggers.map((trigger) => triggerField(machine, trigger))) },
      { name: "variables", type: variablesType(machine, triggers) },
      { name: "tools", type: children.length > 0 ? `Tools & ${toolsType(children)}` : "Tools" },
    ]);
    return { name: machine.slug, type, description: machine.title };
  });
  return [
    "// Written by 'archmax types'. Run that again after you change a workflow or a tool.",
    'import "archmax-runtime";\n',
    `interface Tools ${toolsType([...builtInTools.values(), ...hostTools])}\n`,
    `declare module "archmax-runtime" {\n${indented(`interface Workflows ${shape(workflows)}`)}\n}\n`,
  ].join("\n");
}

function triggerField(machine: Machine, trigger: Trigger): Field {
  const { id, description, requires, accepts, returns } = trigger;
  const files = [...requires, ...accepts].filter(({ type }) => type === "file").map(({ name }) => JSON.stringify(name));
  const inputs = [
    ...requires.map((entry) => ({ ...entryField(entry), optional: entry.type === "file" })),
    ...accepts.map((entry) => ({ ...entryField(entry), optional: true })),
    { name: "title", type: "string", optional: true },
  ];
  const type = shape([
    { name: "inputs", type: shape(firstOfEach(inputs)) },
    { name: "files", type: files.join(" | ") || "never" },
    { name: "returns", type: shape(returns.map(entryField)) },
    { name: "variables", type: variablesType(machine, [trigger]) },
  ]);
  return { name: id, type, description };
}

/** Every variable that the workflow names. Only those that each of `through` requires are sure to be set. */
function variablesType({ triggers, states }: Machine, through: readonly Trigger[]): string {
  const signatures = [...through, ...triggers.values()].flatMap(({ requires, accepts, returns }) => [
    ...requires,
    ...accepts,
    ...returns,
  ]);
  const named = [...states.values()].flatMap(({ requires, locks }) => [...requires, ...locks]);
  const fields = [
    { name: "trigger", type: "string" },
    ...signatures.map((entry) => ({
      ...entryField(entry),
      optional: !through.every(({ requires }) => requires.some(({ name }) => name === entry.name)),
    })),
    { name: "title", type: "string", optional: true },
    ...named.map((name) => ({ name, type: "unknown", optional: true })),
  ];
  return shape(firstOfEach(fields));
}

function toolsType(tools: readonly ToolSpec[]): string {
  const signature = ({ parameters }: ToolSpec): string => {
    const isRequired = Array.isArray(parameters.required) && parameters.required.length > 0;
    return `(input${isRequired ? "" : "?"}: ${typeOf(parameters, parameters)}) => Promise<string>`;
  };
  const own = tools.map((tool) => ({ name: tool.name, type: signature(tool), description: tool.description }));
  return shape(firstOfEach([...own, ...own.map((field) => ({ ...field, name: camelCased(field.name) }))]));
}

function entryField(entry: SignatureEntry): Field {
  const root = signatureJsonSchema([entry]);
  return { name: entry.name, type: typeOf(root.properties[entry.name], root), description: entry.description };
}

/** A schema that leads back to itself is `unknown` from there on. */
function typeOf(schema: unknown, root: JsonSchema, followed: readonly unknown[] = []): string {
  if (!isObject(schema) || followed.includes(schema.$ref)) return "unknown";
  const inner = (member: unknown): string => typeOf(member, root, followed);
  const { $ref, type = schema.properties ? "object" : undefined, items, allOf, anyOf = schema.oneOf } = schema;
  const values = "const" in schema ? [schema.const] : schema.enum;
  if (typeof $ref === "string") return typeOf(referredTo(root, $ref), root, [...followed, $ref]);
  if (Array.isArray(values)) return values.map((value) => JSON.stringify(value)).join(" | ") || "never";
  if (Array.isArray(type)) return type.map((each) => inner({ ...schema, type: each })).join(" | ");
  if (!schema.properties && Array.isArray(anyOf)) return anyOf.map(inner).join(" | ");
  if (!schema.properties && Array.isArray(allOf)) return allOf.map((each) => `(${inner(each)})`).join(" & ");
  if (type === "array") return `Array<${schema.prefixItems ? "unknown" : inner(items)}>`;
  if (type === "integer") return "number";
  if (type !== "object") return typeof type === "string" ? type : "unknown";

  const { properties, required, additionalProperties } = schema;
  const fields = Object.entries(isObject(properties) ? properties : {}).map(([name, member]) => ({
    name,
    type: inner(member),
    optional: !(Array.isArray(required) && required.includes(name)),
    description: isObject(member) && member.description,
  }));
  if (fields.length === 0) return `Record<string, ${inner(additionalProperties)}>`;
  return additionalProperties ? `${shape(fields)} & Record<string, unknown>` : shape(fields);
}

function firstOfEach(fields: readonly Field[]): Field[] {
  const byName = new Map<string, Field>();
  for (const field of fields) if (!byName.has(field.name)) byName.set(field.name, field);
  return [...byName.values()];
}

function shape(fields: readonly Field[]): string {
  const lines = fields.map(({ name, type, optional, description }) => {
    const text = typeof description === "string" && description.replace(/\s+/g, " ").replaceAll("*/", "*\\/").trim();
    const key = /^[a-z_]\w*$/i.test(name) ? name : JSON.stringify(name);
    return `${text ? `/** ${text} */\n` : ""}${key}${optional ? "?" : ""}: ${type};`;
  });
  return lines.length > 0 ? `{\n${indented(lines.join("\n"))}\n}` : "{}";
}

function indented(text: string): string {
  return `  ${text.replaceAll("\n", "\n  ")}`;
}
