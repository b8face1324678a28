// The tools of MCP servers, as host tools.

import type { CallToolResult, ContentBlock, Tool } from "@modelcontextprotocol/client";
import { ConfigurationError } from "../base/errors.js";
import { quoted } from "../base/text.js";
import type { HostTool, HostToolContext } from "../tools/host-tool.js";
import { keepReturnedFile } from "../tools/returned-files.js";
import { Connection, causes } from "./connection.js";
import { IDEMPOTENCY_KEY } from "./implementation.js";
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
      `The MCP server '${server}' could not be ${"url" in options ? "reached" : "started"}: ${causes(cause)}. Check mcpServers.${server}.`,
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
  return {
    ...settings,
    description: tool.description ?? tool.title ?? "",
    inputSchema: tool.inputSchema,
    timeoutMs: settings.timeoutMs ?? connection.timeoutMs,
    async handler(input, context) {
      const params = { name: tool.name, arguments: input, _meta: { [IDEMPOTENCY_KEY]: context.idempotencyKey } };
      return answerOf(await connection.call(tool, params, context.signal), context);
    },
  };
}

/** Structured content takes the place of the text, which the protocol says repeats it. */
async function answerOf(
  { content, structuredContent, isError }: CallToolResult,
  context: HostToolContext,
): Promise<string> {
  if (isError) {
    const texts = content.flatMap((block) => (block.type === "text" ? [block.text] : []));
    throw new Error(texts.join("\n") || (JSON.stringify(structuredContent) ?? "The tool failed, and gave no reason."));
  }
  const parts = structuredContent === undefined ? [] : [JSON.stringify(structuredContent)];
  for (const [index, block] of content.entries()) {
    if (block.type !== "text" || structuredContent === undefined) parts.push(await textOf(block, index, context));
  }
  return parts.join("\n");
}

async function textOf(block: ContentBlock, index: number, context: HostToolContext): Promise<string> {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[${block.name}](${block.uri})`;
  const part = block.type === "resource" ? block.resource : { mimeType: block.mimeType, blob: block.data };
  if ("text" in part) return part.text;

  const { mimeType = "application/octet-stream", blob } = part;
  return keepReturnedFile(
    "mcp",
    { bytes: Buffer.from(blob, "base64"), mediaType: mimeType, number: index + 1 },
    context,
  );
}
