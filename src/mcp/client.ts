// The tools of MCP servers, as host tools.
import type { Tool } from "@modelcontextprotocol/client";
import { ConfigurationError, messageOf } from "../base/errors.js";
import { quoted } from "../base/text.js";
import { withUnicodePatterns } from "../spec/schema-patterns.js";
import type { HostTool } from "../tools/host-tool.js";
import { Connection } from "./connection.js";
import { IDEMPOTENCY_KEY } from "./implementation.js";
import { answerOf } from "./result.js";
import { checkServerOptions, type McpServerOptions } from "./server-options.js";

export interface McpTools {
  /** By `<server>__<tool>`. */
  tools: Record<string, HostTool>;
  close(): Promise<void>;
}

/** Connects to every server and lists its tools. If one fails, none is left running. */
export async function connectMcpServers(servers: Record<string, McpServerOptions>, rootDir: string): Promise<McpTools> {
  const entries = Object.entries(servers);
  for (const [name, options] of entries) checkServerOptions(name, options);
  const opened = entries.map(([name, options]) => ({ options, connection: new Connection(name, options, rootDir) }));
  const close = async (): Promise<void> => {
    await Promise.all(opened.map(({ connection }) => connection.close()));
  };
  try {
    const tools = await Promise.all(opened.map(({ connection, options }) => toolsOf(connection, options)));
    return { tools: Object.fromEntries(tools.flat()), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function toolsOf(connection: Connection, options: McpServerOptions): Promise<[string, HostTool][]> {
  const { name: server } = connection;
  const listed = await connection.listTools().catch((cause) => {
    throw new ConfigurationError(
      `The MCP server '${server}' could not be ${"url" in options ? "reached" : "started"}: ${messageOf(cause)}. Check mcpServers.${server}.`,
      { cause },
    );
  });
  const settings = new Map(Object.entries(options.tools ?? {}));
  const names = listed.map(({ name }) => name);
  // A misspelt name would leave the real tool's paths ungoverned.
  const unknown = [...settings.keys()].find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new ConfigurationError(
      `mcpServers.${server}.tools names '${unknown}', which the server does not have. It has ${quoted(names) || "no tools"}.`,
    );
  }
  return listed.map((tool) => [`${server}__${tool.name}`, hostTool(connection, tool, settings.get(tool.name))]);
}

function hostTool(connection: Connection, tool: Tool, settings: Partial<HostTool> = {}): HostTool {
  const definition = { ...tool, outputSchema: withUnicodePatterns(tool.outputSchema) };
  return {
    ...settings,
    description: tool.description ?? tool.title ?? "",
    inputSchema: tool.inputSchema,
    timeoutMs: settings.timeoutMs ?? connection.timeoutMs,
    async handler(input, context) {
      const params = { name: tool.name, arguments: input, _meta: { [IDEMPOTENCY_KEY]: context.idempotencyKey } };
      return answerOf(await connection.call(definition, params, context.signal), context);
    },
  };
}
