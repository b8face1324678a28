import { advance } from "./controls/advance.js";
import { getHistory } from "./controls/get-history.js";
import { getVariables } from "./controls/get-variables.js";
import { raise } from "./controls/raise.js";
import { reset } from "./controls/reset.js";
import { setVariables } from "./controls/set-variables.js";
import { wait } from "./controls/wait.js";
import { fileTools } from "./files/index.js";
import { evaluate, runFile } from "./interpreter.js";
import type { SessionToolContext } from "./session-context.js";
import type { Tool } from "./tool.js";
import { writeTodos } from "./write-todos.js";

const moves = [advance, raise, reset, wait];
const others = [...fileTools, writeTodos, evaluate, runFile, getVariables, setVariables, getHistory];

/** Each of these is a step's one decision. */
export const MOVE_TOOLS: ReadonlySet<string> = new Set(moves.map(({ name }) => name));

export const builtInTools: ReadonlyMap<string, Tool<SessionToolContext>> = new Map(
  [...others, ...moves].map((tool) => [tool.name, tool]),
);
