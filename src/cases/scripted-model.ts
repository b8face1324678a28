import { ArchmaxError } from "../base/errors.js";
import { ModelError } from "../model/errors.js";
import type { Model, ModelAnswer, ModelRequest } from "../model/port.js";

export interface ScriptedCall {
  tool: string;
  input?: Record<string, unknown>;
  /** Stands for a call whose arguments did not parse, and says why. */
  malformed?: string;
}

export interface ScriptedAnswer {
  say?: string;
  call?: readonly ScriptedCall[];
  /** The provider refuses the call with this message, and gives no answer. */
  error?: string;
}

/** The answers given in each state, in order. A key is a state's slug, `<workflow>/<slug>` for a child's, or `$judge`. */
export type ModelScript = Readonly<Record<string, readonly ScriptedAnswer[]>>;

export interface ScriptedModel extends Model {
  /** Every request so far, in order. */
  readonly requests: readonly ModelRequest[];
  /** The states that ran out of answers, and then those with answers left over. */
  problems(): ScriptProblem[];
  /** Throws `ScriptMismatchError` if there are problems, even ones that the runtime carried on from. */
  verify(): void;
}

export interface ScriptProblem {
  kind: "ran-out" | "unused";
  /** The script's key. */
  key: string;
  /** How many of its answers were used. */
  used: number;
  message: string;
}

/** A session asked a scripted model for more answers than it has, or for fewer. */
export class ScriptMismatchError extends ArchmaxError {
  override readonly name = "ScriptMismatchError";
}

export const JUDGE_KEY = "$judge";

/**
 * A model that gives the script's answers. It is `sequential`, so the children of a fan-out take theirs one child
 * after another, in call order.
 */
export function scriptedModel(script: ModelScript): ScriptedModel {
  const answers = new Map(Object.entries(script));
  const used = new Map<string, number>();
  const shortages = new Map<string, ScriptProblem>();
  const requests: ModelRequest[] = [];

  function next(asker: ModelRequest["asker"]): ScriptedAnswer {
    const key = keyOf(asker);
    const count = used.get(key) ?? 0;
    const answer = answers.get(key)?.[count];
    if (!answer) {
      const shortage = ranOut(key, count, asker);
      shortages.set(key, shortage);
      throw new ScriptMismatchError(shortage.message);
    }
    used.set(key, count + 1);
    return answer;
  }

  function problems(): ScriptProblem[] {
    const leftovers = Array.from(answers, ([key, { length }]) => unused(key, used.get(key) ?? 0, length));
    return [...shortages.values(), ...leftovers.flat()];
  }

  return {
    id: "scripted",
    sequential: true,
    requests,
    async answer(request, { signal, onText }) {
      signal.throwIfAborted();
      requests.push(request);
      const { say = "", call = [], error } = next(request.asker);
      if (error !== undefined) throw new ModelError("refused", error);
      if (onText) for (const word of say.match(/\S+\s*|\s+/g) ?? []) onText(word);
      return { text: say, calls: call.map(modelCall) };
    },
    problems,
    verify() {
      const messages = problems().map(({ message }) => message);
      if (messages.length > 0) throw new ScriptMismatchError(messages.join("\n"));
    },
  };
}

/** Only a child's session id holds a `~`. */
export function keyOf({ sessionId, workflow, state, purpose }: ModelRequest["asker"]): string {
  if (purpose === "judge") return JUDGE_KEY;
  return sessionId.includes("~") ? `${workflow}/${state}` : state;
}

function modelCall({ tool, input = {}, malformed }: ScriptedCall): ModelAnswer["calls"][number] {
  return malformed === undefined ? { name: tool, args: structuredClone(input) } : { name: tool, args: {}, malformed };
}

function ranOut(key: string, used: number, { purpose }: ModelRequest["asker"]): ScriptProblem {
  const why = purpose === "reply" ? " A parked session tells the person where things stand, which takes one." : "";
  const message = `The model was asked for answer ${used + 1} in '${key}', and the script has ${used || "none"}.${why}`;
  return { kind: "ran-out", key, used, message };
}

function unused(key: string, used: number, total: number): ScriptProblem[] {
  if (used >= total) return [];
  return [
    {
      kind: "unused",
      key,
      used,
      message: `Answers were left unused in '${key}': the model was asked for ${used} of ${total}.`,
    },
  ];
}
