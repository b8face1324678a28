export {
  type ModelScript,
  type ScriptedAnswer,
  type ScriptedCall,
  type ScriptedModel,
  ScriptMismatchError,
  type ScriptProblem,
  scriptedModel,
} from "./scripted-model.js";
