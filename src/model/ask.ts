import type { AnswerOptions, Model, ModelAnswer, ModelRequest } from "./port.js";
import { answerWithFiles } from "./shown-files.js";
import { spokenAnswer } from "./spoken-text.js";

/** One attempt at an answer, with what holds for every adapter. */
export function askModel(model: Model, request: ModelRequest, options: AnswerOptions): Promise<ModelAnswer> {
  return spokenAnswer(model, request, options, (filtered) => answerWithFiles(model, request, filtered));
}
