/** A schema as the package exports it. It is a Zod schema, typed so that its user needs no Zod installed. */
export interface FileSchema {
  parse(value: unknown): unknown;
  safeParse(value: unknown): {
    success: boolean;
    data?: unknown;
    error?: { issues: { path: PropertyKey[]; message: string }[] };
  };
}
