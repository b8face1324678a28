import * as z from "zod/mini";

/** The schema with the text that an editor shows for it. */
export function described<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  return schema.check(z.describe(description));
}
