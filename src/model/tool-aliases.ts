import { createHash } from "node:crypto";
import type { ModelRequest } from "./port.js";

const portableName = /^[A-Za-z_][\w-]{0,63}$/;
const aliasEnding = /_x[\da-f]{12}$/;

/**
 * A name that every provider accepts. It depends on the real name alone, so history reads the same whichever tools
 * are offered. A real name that looks like an alias gets one too, so it cannot be taken for another tool's.
 */
export function wireName(name: string): string {
  if (portableName.test(name) && !aliasEnding.test(name)) return name;
  const readable = name
    .slice(0, 49)
    .replace(/[^\w-]/g, "_")
    .replace(/^[\d-]/, "_$&");
  return `${readable}_x${createHash("sha256").update(name, "utf16le").digest("hex").slice(0, 12)}`;
}

/** The tool that a model means by `name`: one on offer, or one that it has called before. */
export function realName(name: string, request: ModelRequest): string {
  if (!aliasEnding.test(name)) return name;
  const offered = (request.course?.().tools ?? request.tools).find((tool) => wireName(tool.name) === name);
  if (offered) return offered.name;
  for (const message of request.messages) {
    if (message.role === "tool" && wireName(message.tool) === name) return message.tool;
  }
  return name;
}
