// A `tool()` of the AI SDK, as a host tool.
import { ConfigurationError } from "../base/errors.js";
import type { InputSchema } from "./host-schema.js";
import type { AiSdkTool, HostTool } from "./host-tool.js";

export async function fromAiSdkTool(tool: AiSdkTool): Promise<HostTool<unknown>> {
  const { description = "", execute, toModelOutput, paths, readOnly, idempotent, timeoutMs } = tool;
  if (tool.needsApproval) {
    throw new ConfigurationError("remove 'needsApproval', and give the tool a rule with 'confirm' in workflow.yaml.");
  }
  return {
    description,
    inputSchema: await schemaOf(tool.inputSchema),
    ...{ paths, readOnly, idempotent, timeoutMs },
    async handler(input, { signal, idempotencyKey: toolCallId, context }) {
      const options = { toolCallId, messages: [], abortSignal: signal, context, experimental_context: context };
      const output = await lastOf(await execute?.(input as never, options as never));
      return toModelOutput ? shownOf(await toModelOutput({ toolCallId, input, output } as never)) : output;
    },
  };
}

/** Zod 4 is read as it is for any host tool. The AI SDK reads its own other kinds of schema. */
async function schemaOf(written: unknown): Promise<InputSchema> {
  if ("_zod" in Object(written)) return written as InputSchema;
  const { asSchema } = await import("ai");
  const { jsonSchema, validate } = asSchema(written as Parameters<typeof asSchema>[0]);
  const described = { ...(await jsonSchema) };
  if (!validate) return described;
  return {
    "~standard": {
      jsonSchema: { input: () => described },
      async validate(value: unknown) {
        const result = await validate(value);
        return result.success ? { value: result.value } : { issues: [{ message: result.error.message }] };
      },
    },
  };
}

/** A tool that streams gives its result last. */
async function lastOf(output: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  for await (const part of output as AsyncIterable<unknown>) last = part;
  return last;
}

function shownOf(output: unknown): unknown {
  const { type, value, reason } = output as { type: string; value?: unknown; reason?: string };
  if (type === "text" || type === "json" || type === "content") return value;
  throw new Error(typeof value === "string" ? value : (reason ?? JSON.stringify(value)));
}
