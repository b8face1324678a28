import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { onAbort } from "../base/abort.js";
import { InvalidInputError, messageOf } from "../base/errors.js";
import { Lane } from "../base/lane.js";
import { uptimeMs } from "../base/uptime.js";
import { TurnCancelledError } from "../runtime/errors.js";
import { type AgentOptions, resolveOptions, type ToolSchemas } from "../sdk/options.js";
import type { Machine } from "../spec/machine.js";
import { CoverageCounter } from "./coverage.js";
import { loadSuites } from "./load-suites.js";
import type { Case } from "./read-case.js";
import { recordAnswers } from "./record-answers.js";
import type { CaseResult, TestReport } from "./results.js";
import { type CaseRun, runCase } from "./run-case.js";
import { answersOf } from "./session-replay.js";
import { Stage } from "./stage.js";

const DEFAULT_CONCURRENCY = 8;
const MOST_REPEATS = 1_000;

/** The options of `createAgent`, and these. With no `workflow`, every workflow's cases run. */
export interface TestOptions<Schemas extends ToolSchemas = ToolSchemas> extends AgentOptions<Schemas> {
  /** Runs only the cases whose title, or path under `tests/`, holds this text in any letter case. */
  filter?: string;
  /** Ignores each case's `model`, and asks the real one. */
  live?: boolean;
  /** Runs live, and writes the answers into the `model` of each case that passes. */
  record?: boolean;
  /** Runs each case this many times. It passes only if every run does. */
  repeat?: number;
  /** Called for each case in the order of the report, as soon as it and those before it have ended. */
  onResult?: (result: CaseResult) => void;
  /** Cancels the running cases, after which `runTests` rejects. */
  signal?: AbortSignal;
}

interface Run extends Required<Pick<TestOptions, "live" | "record" | "repeat" | "signal">> {
  stage: Stage;
  coverage: CoverageCounter;
}

/**
 * Runs a workspace's cases, each in a session of its own in a store in memory. Rejects before any has run if a
 * workflow or a case is malformed, or if the filter matches nothing.
 */
export async function runTests<Schemas extends ToolSchemas>(options: TestOptions<Schemas> = {}): Promise<TestReport> {
  const { filter, live = false, record = false, repeat = 1, onResult, signal, ...agent } = options;
  if (!Number.isInteger(repeat) || repeat < 1 || repeat > MOST_REPEATS) {
    throw new InvalidInputError(`repeat must be a whole number from 1 to ${MOST_REPEATS}.`);
  }
  const started = uptimeMs();
  const stage = new Stage(await resolveOptions(agent as AgentOptions));
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const stopListening = onAbort(signal, (cause) => controller.abort(new TurnCancelledError({ cause })));
  const coverage = new CoverageCounter();
  const run: Run = { stage, coverage, live: live || record, record, repeat, signal: controller.signal };
  const cases: CaseResult[] = [];
  try {
    for (const { definition, cases: selected } of await loadSuites(stage, agent.workflow, filter)) {
      const { machine } = definition;
      const lane = new Lane(machine.tests.maxConcurrency ?? DEFAULT_CONCURRENCY);
      coverage.include(definition);
      for (const pending of selected.map((testCase) => resultOf(testCase, machine, lane, run))) {
        const result = await pending;
        run.signal.throwIfAborted();
        cases.push(result);
        onResult?.(result);
      }
    }
  } finally {
    stopListening();
    controller.abort();
    await stage.close();
  }
  const count = (wanted: CaseResult["status"]): number => cases.filter(({ status }) => status === wanted).length;
  const counts = { passed: count("passed"), failed: count("failed"), skipped: count("skipped") };
  return { ...counts, durationMs: Math.round(uptimeMs() - started), cases, coverage: coverage.report() };
}

/** Never rejects: whatever goes wrong is that case's failure. */
async function resultOf(testCase: Case, machine: Machine, lane: Lane, run: Run): Promise<CaseResult> {
  const skip = machine.disabled ? "the workflow is disabled" : testCase.document.skip;
  if (skip) return skippedResult(machine, testCase, skip === true ? undefined : skip);
  const result: CaseResult = {
    ...skippedResult(machine, testCase),
    status: "passed",
    ...(run.record && { recorded: false }),
  };

  async function runOnce(): Promise<void> {
    const started = uptimeMs();
    const { steps, failures, trail, callErrors, ending, warnings } = await attempt().catch((error: unknown) => ({
      ...result,
      failures: [{ line: 1, actual: messageOf(error) }],
    }));
    if (result.status === "passed") Object.assign(result, { steps, failures, trail, callErrors, ending, warnings });
    if (failures.length > 0) result.status = "failed";
    else result.runs.passed++;
    result.runs.total++;
    result.durationMs += Math.round(uptimeMs() - started);
  }

  async function attempt(): Promise<CaseRun> {
    run.signal.throwIfAborted();
    const played = await runCase(testCase, { ...run, machine });
    const { session, failures, judgements } = played;
    if (session) run.coverage.count(session);
    if (run.record && !result.recorded && failures.length === 0) {
      recordAnswers(join(testCase.testsDir, testCase.name), answersOf(session, judgements));
      result.recorded = true;
    }
    return played;
  }

  await Promise.all(Array.from({ length: run.repeat }, () => lane.run(runOnce)));
  return result;
}

function skippedResult({ slug }: Machine, { file, title }: Case, skip?: string): CaseResult {
  return {
    workflow: slug,
    file,
    title,
    status: "skipped",
    ...(skip !== undefined && { skip }),
    durationMs: 0,
    runs: { total: 0, passed: 0 },
    steps: [],
    failures: [],
    trail: [],
    callErrors: [],
    warnings: [],
  };
}
