// The tools that an MCP client is offered: one for each trigger, and three for sessions. None decides for staff.
import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { z } from "zod";
import { InvalidInputError } from "../../base/errors.js";
import { quoted } from "../../base/text.js";
import { wireName } from "../../model/tool-aliases.js";
import type { Identity } from "../../sdk/server-options.js";
import type { JsonSchema, Machine, SignatureEntry, Trigger } from "../../spec/machine.js";
import { signatureJsonSchema } from "../../spec/signature.js";
import { visibleSession } from "../access.js";
import type { IntakeOptions } from "../intake.js";
import { checked } from "../read-request.js";
import type { Services } from "../route.js";
import { deliveryBody, fileBody, firingBody, messageBody } from "../routes/inputs.js";
import { outcomeResult, resultSchema, sessionResult } from "./results.js";

export type McpServices = Pick<Services, "runtime" | "catalog" | "intake" | "report">;

interface ToolRequest {
  services: McpServices;
  identity: Identity;
  options: IntakeOptions;
}

export interface McpTool {
  name: string;
  describe(): Omit<Tool, "name">;
  call(args: Record<string, unknown>, request: ToolRequest): Promise<CallToolResult>;
}

export function toolsOf({ catalog }: McpServices): McpTool[] {
  const machines = catalog.workflows().flatMap(({ machine }) => (machine.disabled ? [] : [machine]));
  return [
    ...machines.flatMap((machine) => Array.from(machine.triggers.values(), (each) => triggerTool(machine, each))),
    ...SESSION_TOOLS,
  ];
}

const COMMON_INPUTS = {
  message: { type: "string", description: "What the person says, if anything." },
  sessionId: { type: "string", description: "Names a new session, or continues one. Leave it out to start afresh." },
};

function triggerTool({ slug, title }: Machine, { id, description, requires, accepts, returns }: Trigger): McpTool {
  const inputs = [...requires, ...accepts];
  const names = inputs.map(({ name }) => name);
  const files = inputs.filter(({ type }) => type === "file");
  return {
    name: wireName(`${slug}__${id}`),
    describe() {
      const { properties, required } = signatureJsonSchema(requires, accepts);
      const uploads = Object.fromEntries(files.map((entry) => [entry.name, uploadSchema(entry)]));
      return {
        title: `${title ?? slug}: ${id}`,
        description: description ?? `Start the workflow '${title ?? slug}' by its trigger '${id}'.`,
        inputSchema: objectSchema({
          properties: { ...COMMON_INPUTS, ...properties, ...uploads },
          required,
          additionalProperties: false,
        }),
        outputSchema: resultSchema(returns),
      };
    },
    async call(args, { services, identity, options }) {
      const known = new Set([...names, ...Object.keys(COMMON_INPUTS)]);
      const unknown = Object.keys(args).filter((name) => !known.has(name));
      // A seed lands locked, so an undeclared one would let the client's model forge the session's facts.
      if (unknown.length > 0) throw new InvalidInputError(`This tool takes ${quoted(known)}, not ${quoted(unknown)}.`);

      const isFile = (name: string): boolean => files.some((entry) => entry.name === name);
      const pick = (test: (name: string) => boolean): Record<string, unknown> =>
        Object.fromEntries(Object.entries(args).filter(([name]) => test(name)));
      const firing = {
        ...pick((name) => !names.includes(name)),
        variables: pick((name) => names.includes(name) && !isFile(name)),
        files: pick(isFile),
      };
      const answer = await services.intake.fire(identity, slug, id, checked(firingBody, firing, "call"), options);
      return outcomeResult({ services, identity }, answer, id);
    },
  };
}

function uploadSchema({ description = "A file.", accept }: SignatureEntry): JsonSchema {
  const kinds = accept ? ` Its name must end in ${accept.join(" or ")}.` : "";
  return { ...jsonSchemaOf(fileBody), description: description + kinds };
}

const sessionId = z.string().describe("From an earlier result.");

const SESSION_TOOLS = [
  sessionTool(
    "archmax_get_session",
    { description: "See where a session stands, and its last reply.", annotations: { readOnlyHint: true } },
    z.strictObject({ sessionId }),
    async ({ sessionId }, { services, identity }) =>
      sessionResult({ services, identity }, await visibleSession(services.runtime, identity, sessionId)),
  ),
  sessionTool(
    "archmax_send_message",
    {
      description:
        "Send a session the person's next message, in their own words. It decides nothing, except that it answers a call which they have been asked to confirm.",
    },
    messageBody.extend({ sessionId }),
    async ({ sessionId, message }, { services, identity, options }) =>
      outcomeResult({ services, identity }, await services.intake.message(identity, sessionId, { message }, options)),
  ),
  sessionTool(
    "archmax_deliver",
    {
      description:
        "Tell a session that is waiting for input that an event has happened. It sets only the variables that the trigger of that id declares.",
    },
    deliveryBody.extend({ sessionId, trigger: z.string().describe("Any id for the event.") }),
    async ({ sessionId, ...delivery }, { services, identity, options }) =>
      outcomeResult(
        { services, identity },
        await services.intake.deliver(identity, sessionId, delivery, { ...options, declaredOnly: true }),
      ),
  ),
];

function sessionTool<Input>(
  name: string,
  about: Pick<Tool, "description" | "annotations">,
  input: z.ZodType<Input>,
  run: (input: Input, request: ToolRequest) => Promise<CallToolResult>,
): McpTool {
  return {
    name,
    describe: () => ({ ...about, inputSchema: objectSchema(jsonSchemaOf(input)), outputSchema: resultSchema([]) }),
    call: (args, request) => run(checked(input, args, "call"), request),
  };
}

function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  const { $schema, ...described } = z.toJSONSchema(schema, { io: "input" });
  return described;
}

function objectSchema(keywords: JsonSchema): Tool["inputSchema"] {
  return { ...keywords, type: "object" };
}
