// A small server on the official SDK. Run as a program, it serves stdio.
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const text = (value) => ({ content: [{ type: "text", text: String(value) }] });

export function shopServer() {
  const server = new McpServer({ name: "shop", version: "1.0.0" });
  const tool = (name, shape, handler) =>
    server.registerTool(name, { description: `The ${name} tool.`, inputSchema: z.object(shape) }, handler);

  tool("order", { id: z.string() }, ({ id }) => ({ ...text("Found it."), structuredContent: { id, total: 48 } }));
  tool("open", { path: z.string() }, ({ path }) => text(`opened ${path}`));
  tool("fail", {}, () => ({ ...text("The till is closed."), isError: true }));
  tool("photo", {}, () => ({ content: [{ type: "image", mimeType: "image/png", data: "AAEC" }] }));
  tool("scan", { data: z.string() }, ({ data }) => ({ content: [{ type: "image", mimeType: "image/png", data }] }));
  tool("hang", {}, () => new Promise(() => {}));
  tool("process", {}, (_, { mcpReq }) =>
    text(JSON.stringify({ pid: process.pid, cwd: process.cwd(), env: process.env, meta: mcpReq._meta })),
  );
  tool("crash", {}, () => {
    appendFileSync("crashes.txt", "crash\n");
    process.exit(1);
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(shopServer);
