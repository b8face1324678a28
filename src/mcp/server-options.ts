// The `mcpServers` option.
import * as z from "zod";
import { ConfigurationError } from "../base/errors.js";
import type { HostTool } from "../tools/host-tool.js";

interface Shared {
  /** How long connecting, and each call, may take. Default: 60,000. */
  timeoutMs?: number;
  /** What the runtime cannot take on a server's word, by the server's own name for the tool. */
  tools?: Record<string, Pick<HostTool, "paths" | "readOnly" | "idempotent" | "timeoutMs">>;
}

interface StdioMcpServer extends Shared {
  type?: "stdio";
  command: string;
  args?: string[];
  /** Added to a few harmless variables such as `PATH` and `HOME`. The rest of the environment is not passed on. */
  env?: Record<string, string>;
  /** Relative to the workspace, which is the default. */
  cwd?: string;
}

interface HttpMcpServer extends Shared {
  type?: "http";
  /** A Streamable HTTP endpoint. */
  url: string;
  headers?: Record<string, string>;
}

export type McpServerOptions = StdioMcpServer | HttpMcpServer;

/** No `__` and no `_` at the end, so that `<server>__<tool>` splits one way only. */
const SERVER_NAME = /^[A-Za-z][A-Za-z0-9-]*(_[A-Za-z0-9-]+)*$/;

const strings = z.record(z.string(), z.string()).optional();
const timeoutMs = z
  .number()
  .positive()
  .max(2 ** 31 - 1)
  .optional();
const flag = z.boolean().optional();
const tool = z.strictObject({ paths: strings, readOnly: flag, idempotent: flag, timeoutMs });
const shared = { timeoutMs, tools: z.record(z.string(), tool).optional() };
const stdio = z.strictObject({
  ...shared,
  type: z.literal("stdio").optional(),
  command: z.string().min(1),
  args: z.array(z.string()).optional(),
  env: strings,
  cwd: z.string().optional(),
});
const http = z.strictObject({
  ...shared,
  type: z.literal("http").optional(),
  url: z.url({ protocol: /^https?$/ }),
  headers: strings,
});

export function checkServerOptions(name: string, options: McpServerOptions): void {
  if (!SERVER_NAME.test(name)) {
    throw new ConfigurationError(
      `'${name}' cannot name an MCP server. Start with a letter, and use letters, digits, '-' and single '_' between them.`,
    );
  }
  const [issue] = ("url" in Object(options) ? http : stdio).safeParse(options).error?.issues ?? [];
  if (!issue) return;
  throw new ConfigurationError(
    `${["mcpServers", name, ...issue.path].join(".")}: ${issue.message}. A server is { command, args?, env?, cwd? } or { url, headers? }.`,
  );
}
