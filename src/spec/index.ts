// The workflow format by itself. Nothing here imports from Node, so it runs in a browser too.
export type { HostFacts } from "./check-lists.js";
export { type Diagnostic, WorkflowLoadError } from "./diagnostics.js";
export type * from "./machine.js";
export { validateWorkflow } from "./read-workflow.js";
export { type WorkflowDocument, workflowSchema } from "./schema.js";
export { type SignatureIssue, signatureJsonSchema, signatureValueIssues } from "./signature.js";
