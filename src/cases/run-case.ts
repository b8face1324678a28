// One run of one case: its actions in order, and its assertions against what each leaves behind.

import { untilAborted, withDeadline } from "../base/abort.js";
import { messageOf } from "../base/errors.js";
import { ModelNotConfiguredError } from "../model/errors.js";
import { outcomeOfError } from "../runtime/errors.js";
import type { SessionExport } from "../sdk/sessions.js";
import type { Outcome } from "../session/views.js";
import type { Machine } from "../spec/machine.js";
import { act, type Scene } from "./actions.js";
import { check, endingOf, STOPPING, type Verdict } from "./assertions.js";
import { grade } from "./grade.js";
import type { CaseTools } from "./mocks.js";
import { type Observation, observe } from "./observe.js";
import type { Case } from "./read-case.js";
import type { CaseResult, Failure, StepResult } from "./results.js";
import { JUDGE_KEY, type ScriptedModel, type ScriptProblem, scriptedModel } from "./scripted-model.js";
import type { Stage } from "./stage.js";
import { type ActionStep, type AssertionStep, isAssertion, type Step, takesTurn } from "./steps.js";

export interface CaseRun
  extends Pick<CaseResult, "steps" | "failures" | "trail" | "callErrors" | "ending" | "warnings"> {
  session: SessionExport | undefined;
  /** What the judge answered, in order. */
  judgements: string[];
}

interface RunOptions {
  stage: Stage;
  machine: Machine;
  /** Ignores the case's `model`. */
  live: boolean;
  signal: AbortSignal;
}

export async function runCase(testCase: Case, options: RunOptions): Promise<CaseRun> {
  const { stage, machine, live, signal } = options;
  const { mocks = [], model: script, clock } = testCase.document;
  const model = script && !live ? scriptedModel(script) : undefined;
  const time = { now: clock === undefined ? undefined : Date.parse(clock) };
  const ownsClock = clock !== undefined || testCase.steps.some(({ name }) => name === "clock" || name === "wake");
  const now = (): number => time.now ?? stage.options.clock?.() ?? Date.now();
  const seat = await stage.seat({ mocks, realTools: machine.tests.realTools, model, ...(ownsClock && { clock: now }) });
  const { runtime, sessionId, warnings, tools, leave } = seat;

  const ms = machine.tests.caseTimeoutMs;
  const reason = (): Error => new Error(`The case ran past its tests.caseTimeoutMs of ${ms} ms.`);
  try {
    const workflow = await runtime.workflow(machine.slug);
    const run = await withDeadline(signal, { ms, reason }, (deadline) =>
      new Player(
        { testCase, runtime, workflow, sessionId, time, now, signal: deadline },
        { model, stage, tools },
      ).play(),
    );
    const written = testCase.source.diagnostics.map(({ file, line, message }) => `${file}:${line}: ${message}`);
    return { ...run, warnings: [...written, ...warnings] };
  } finally {
    await leave();
  }
}

class Player {
  readonly #scene: Scene;
  readonly #model: ScriptedModel | undefined;
  readonly #stage: Stage;
  readonly #tools: CaseTools;
  readonly #failures: Failure[] = [];
  readonly #judgements: string[] = [];
  #session: SessionExport | undefined;
  #seen: Observation | undefined;
  #stopped = false;

  constructor(scene: Scene, { model, stage, tools }: { model?: ScriptedModel; stage: Stage; tools: CaseTools }) {
    this.#tools = tools;
    this.#scene = scene;
    this.#model = model;
    this.#stage = stage;
  }

  async play(): Promise<Omit<CaseRun, "warnings">> {
    const { testCase, signal } = this.#scene;
    const steps: StepResult[] = [];
    const { document, source } = testCase;
    const seeding: Step = {
      name: "workspace",
      value: document.workspace ?? {},
      line: source.locate(["workspace"]).line,
    };
    for (const [index, step] of [seeding, ...testCase.steps].entries()) {
      const { name, line } = step;
      if (this.#stopped) {
        steps.push({ name, line, status: "not-executed" });
        continue;
      }
      const before = this.#failures.length;
      try {
        await (isAssertion(step) ? this.#assert(step) : this.#act(step, testCase.steps.slice(index)));
      } catch (error) {
        this.#stop(line, signal.aborted ? messageOf(signal.reason) : explain(error, step));
      }
      if (index > 0) steps.push({ name, line, status: this.#failures.length > before ? "failed" : "passed" });
    }
    if (!this.#stopped) this.#objectTo("unused");
    const [session, failures, judgements] = [this.#session, this.#failures, this.#judgements];
    const ending = this.#seen && endingOf(this.#seen.outcome);
    const callErrors = (this.#seen?.calls ?? []).flatMap(({ name: tool, error }) => (error ? { tool, error } : []));
    return { steps, failures, judgements, session, ending, callErrors, trail: session?.trail ?? [] };
  }

  async #act(step: ActionStep, following: Step[]): Promise<void> {
    const { runtime, sessionId, signal } = this.#scene;
    let thrown: unknown;
    const outcome = await act(step, this.#scene, this.#session?.pending).catch((error: unknown) => {
      thrown = error;
      return outcomeOfError(error);
    });
    if (outcome) {
      this.#session = (await runtime.store.head(sessionId)) && (await runtime.sessions.export(sessionId));
      this.#seen = observe(outcome, this.#session, this.#tools.ran);
    }
    for (const refusal of this.#tools.refusals) this.#stop(step.line, refusal);
    if (!this.#stopped) this.#objectTo("ran-out");
    signal.throwIfAborted();
    if (thrown && !this.#stopped && !isExpected(thrown, outcome, following)) throw thrown;
  }

  async #assert(step: AssertionStep): Promise<void> {
    const seen = this.#seen;
    if (!seen) throw new Error("There is no turn to assert on yet.");
    const { holds, actual } =
      step.name === "grade" ? await this.#grade(step.value, seen) : check(step.name, step.value, seen);
    if (holds) return;
    this.#failures.push({ line: step.line, expected: `${step.name}: ${JSON.stringify(step.value)}`, actual });
    this.#stopped = STOPPING.has(step.name);
  }

  async #grade(criterion: Parameters<typeof grade>[0], seen: Observation): Promise<Verdict> {
    const { testCase, workflow, signal } = this.#scene;
    const { machine } = workflow;
    const scripted = testCase.document.model?.[JUDGE_KEY] && this.#model;
    const judge = scripted ?? (await this.#stage.runtime()).model("judge", machine.tests.judge.model);
    const verdict = await untilAborted(grade(criterion, seen, { judge, machine, signal }), signal);
    this.#judgements.push(verdict.answer);
    return verdict;
  }

  /** The runtime carries on from some failed model calls, so the model is asked for its own account. */
  #objectTo(kind: ScriptProblem["kind"]): void {
    for (const problem of this.#model?.problems() ?? []) {
      const path = ["model", problem.key, ...(kind === "unused" ? [problem.used] : [])];
      if (problem.kind === kind) this.#stop(this.#scene.testCase.source.locate(path).line, problem.message);
    }
  }

  #stop(line: number, actual: string): void {
    this.#failures.push({ line, actual });
    this.#stopped = true;
  }
}

/** An action that throws fails its case, unless an assertion on it says that it is refused, or names its code. */
function isExpected(error: unknown, outcome: Outcome | undefined, following: Step[]): boolean {
  if (!outcome || error instanceof ModelNotConfiguredError) return false;
  const next = following.findIndex(takesTurn);
  return following.slice(0, next < 0 ? undefined : next).some(({ name, value }) => {
    if (name === "rejected") return outcome.kind === "rejected";
    return name === "raised" && (typeof value === "object" ? value.code !== undefined : value !== true);
  });
}

function explain(error: unknown, { name }: Step): string {
  if (!(error instanceof ModelNotConfiguredError)) return messageOf(error);
  const remedy =
    name === "grade"
      ? `'grade' needs an endpoint, or the judge's answers under model.${JUDGE_KEY}.`
      : "The case needs an endpoint, or the answers under 'model'.";
  return `${remedy} ${error.message}`;
}
