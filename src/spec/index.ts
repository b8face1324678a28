// The workflow format by itself. Nothing here imports from Node, so it runs in a browser too.
import type { FileSchema } from "./file-schema.js";
import { workflowSchema as schema } from "./schema.js";

export type { HostFacts } from "./check-lists.js";
export type { Diagnostic } from "./diagnostics.js";
export type * from "./machine.js";
export { type SignatureIssue, signatureJsonSchema, signatureValueIssues } from "./signature.js";
export { validateWorkflow } from "./validate-workflow.js";

export const workflowSchema: FileSchema = schema;
