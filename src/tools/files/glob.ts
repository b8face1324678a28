import * as z from "zod/mini";
import { limits } from "../../base/limits.js";
import { compileGlob, type Matcher } from "../../policy/glob.js";
import { relativeTo, resolveSegments } from "../../policy/paths.js";
import { defineTool } from "../define-tool.js";
import type { FileToolContext } from "../tool.js";

export const globPattern = z.string().check(z.maxLength(limits.pathChars));

/** Matches the paths below a folder, whether the pattern starts at that folder or at the root. */
export function matcherBelow(folder: string, pattern: string): Matcher {
  const matches = compileGlob(pattern.replace(/^\.?\//, ""));
  const { resolved } = resolveSegments(folder.split("/"));
  return (path) => (path !== resolved && matches(relativeTo(resolved, path))) || (resolved !== "" && matches(path));
}

export const glob = defineTool<FileToolContext>()({
  name: "glob",
  description: "Find files under path by a pattern such as **/*.md.",
  input: z.object({ pattern: globPattern, path: z.optional(z.string()) }),
  async run({ pattern, path = "" }, { files, reader }) {
    const found = (await files.walk(path)).filter(matcherBelow(path, pattern));
    return found.join("\n") || (reader === "model" ? "No files found." : "");
  },
});
