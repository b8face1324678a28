import type { FileSchema } from "../spec/file-schema.js";
import { caseSchema as schema } from "./case-schema.js";

export type { Coverage, Edge, WorkflowCoverage } from "./coverage.js";
export { CaseLoadError } from "./errors.js";
export { junitXml } from "./junit.js";
export type { CaseResult, Failure, StepResult, TestReport } from "./results.js";
export { runTests, type TestOptions } from "./run-tests.js";
export {
  type ModelScript,
  type ScriptedAnswer,
  type ScriptedCall,
  type ScriptedModel,
  ScriptMismatchError,
  type ScriptProblem,
  scriptedModel,
} from "./scripted-model.js";
export { type WrittenCase, writeCase } from "./write-case.js";

export const caseSchema: FileSchema = schema;
