import * as z from "zod/mini";
import { quoted } from "../../base/text.js";
import { parseValuePath, valueAt } from "../../spec/references.js";
import { defineTool } from "../define-tool.js";
import type { SessionToolContext } from "../session-context.js";

export const getVariables = defineTool<SessionToolContext>()({
  name: "archmax_get_variables",
  description: "Read all variables, or one by name. path: dotted, into its value.",
  input: z.object({ name: z.optional(z.string()), path: z.optional(z.string()) }),
  run({ name, path }, { session: { variables } }) {
    if (!name) {
      if (path) throw new Error("path needs a name: say which variable to look into.");
      const all = Array.from(variables, ([key, { value, lock }]) => [key, { value, locked: lock !== undefined }]);
      return JSON.stringify(Object.fromEntries(all));
    }
    const variable = variables.get(name);
    if (!variable) throw new Error(`'${name}' is not set. The variables are ${quoted(variables.keys())}.`);
    const segments = path ? parseValuePath(path) : [];
    const value = segments && valueAt(variable.value, segments);
    if (value === undefined) throw new Error(`'${name}' has nothing at '${path}'. Read it without a path to see it.`);
    return JSON.stringify({ value, locked: variable.lock !== undefined });
  },
});
