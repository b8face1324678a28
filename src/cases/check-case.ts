// What can be wrong with a case that has the right shape.

import { isObject } from "../base/json.js";
import { quoted } from "../base/text.js";
import { canonicalPath } from "../policy/paths.js";
import { checkSeeds } from "../policy/variables.js";
import type { FieldPath } from "../spec/diagnostics.js";
import { parseValuePath } from "../spec/references.js";
import { CONTROL_TOOLS } from "../spec/tool-names.js";
import { assertionSchemas, type CaseDocument, type Mock, type WrittenStep } from "./case-schema.js";
import { isFixture, locateFixture } from "./fixtures.js";
import { patternProblem } from "./match.js";
import { TURN_ACTIONS } from "./steps.js";

interface Problem {
  path: FieldPath;
  message: string;
  severity?: "warning";
}

/** The assertions whose strings may be regular expressions. */
const MATCHING = [
  "raised",
  "rejected",
  "trail",
  "variables",
  "reply",
  "calledTool",
  "notCalledTool",
  "blockedTool",
  "ranTool",
  "notRanTool",
];

export function* checkCase(document: CaseDocument, testsDir: string): Generator<Problem> {
  const { skip, variables, workspace, mocks = [], model = {}, steps = [] } = document;
  yield* checkVariables(variables, ["variables"]);
  yield* checkWorkspace(workspace, testsDir, ["workspace"]);
  for (const [index, mock] of mocks.entries()) yield* checkMock(mock, ["mocks", index]);
  for (const [key, answers] of Object.entries(model)) {
    const index = answers.findIndex(({ say, call, error }) => error !== undefined && (say ?? call) !== undefined);
    if (index >= 0) yield { path: ["model", key, index], message: "An answer with 'error' has no 'say' or 'call'." };
  }
  for (const [index, step] of steps.entries()) yield* checkStep(step, testsDir, ["steps", index]);

  const firstOf = (names: readonly string[]): number => steps.findIndex((step) => names.some((name) => name in step));
  const [assertion, turn] = [firstOf(Object.keys(assertionSchemas)), firstOf(TURN_ACTIONS)];
  if (assertion < 0 && !skip) {
    const message = "The case has no assertion, so it could never fail. Add one, such as 'succeeded: true'.";
    yield { path: ["steps"], message };
  } else if (assertion >= 0 && (turn < 0 || turn > assertion)) {
    yield { path: ["steps", assertion], message: "This assertion has no turn to read. Put a 'send' before it." };
  }
}

function* checkMock(mock: Mock, path: FieldPath): Generator<Problem> {
  if ("result" in mock === "error" in mock) yield { path, message: "A mock has either 'result' or 'error'." };
  if (CONTROL_TOOLS.has(mock.tool)) {
    const message = `'${mock.tool}' is a control tool, which is never mocked. Remove the mock.`;
    yield { path: [...path, "tool"], message, severity: "warning" };
  }
  yield* checkPatterns(mock.whenInput, [...path, "whenInput"]);
}

function* checkStep(step: WrittenStep, testsDir: string, path: FieldPath): Generator<Problem> {
  const names = Object.keys(step);
  if (names.length !== 1) {
    const found = names.length === 0 ? "none" : `${quoted(names)}. Start each with a dash of its own`;
    yield { path, message: `A step has one key, and this has ${found}.` };
  }
  for (const [name, value] of Object.entries(step)) {
    if (MATCHING.includes(name)) yield* checkPatterns(value, [...path, name]);
  }
  const { send, deliver, workspace, reply, variables } = step;
  for (const [name, input] of Object.entries({ send, deliver })) {
    if (typeof input !== "object") continue;
    yield* checkVariables(input.variables, [...path, name, "variables"]);
    for (const [index, { content }] of (input.attachments ?? []).entries()) {
      yield* checkFixture(content, testsDir, [...path, name, "attachments", index, "content"]);
    }
  }
  yield* checkWorkspace(workspace, testsDir, [...path, "workspace"]);
  if (reply && Object.keys(reply).length === 0) {
    yield { path: [...path, "reply"], message: "'reply' asserts nothing. Give it 'includes' or 'excludes'." };
  }
  for (const name of ["ranTool", "notRanTool"] as const) {
    if (!CONTROL_TOOLS.has(step[name]?.name ?? "")) continue;
    const message = `'${name}' does not see the control tools. Assert on 'calledTool', 'trail' or 'variables'.`;
    yield { path: [...path, name, "name"], message };
  }
  if (variables) yield* checkExpectation(variables, [...path, "variables"]);
}

function* checkExpectation(assertion: NonNullable<WrittenStep["variables"]>, path: FieldPath): Generator<Problem> {
  const { expect, locked, path: within = {} } = assertion;
  if (Object.keys({ ...expect, ...(typeof locked === "object" && locked) }).length === 0) {
    yield { path, message: "'variables' asserts nothing. Name a variable under 'expect'." };
  }
  const paths: [string | undefined, string][] = isObject(within) ? Object.entries(within) : [[undefined, within]];
  for (const [name, dotted] of paths) {
    const at = [...path, "path", ...(name === undefined ? [] : [name])];
    if (!parseValuePath(dotted)) yield { path: at, message: `'${dotted}' is not a path. Write it like 'items.0.id'.` };
    if (name !== undefined && !Object.hasOwn(expect, name)) {
      yield { path: at, message: `'${name}' has a path, and no value under 'expect'.` };
    }
  }
}

function* checkVariables(variables: object | undefined, path: FieldPath): Generator<Problem> {
  for (const [name, value] of Object.entries(variables ?? {})) {
    const problem = checkSeeds({ [name]: value });
    if (problem) yield { path: [...path, name], message: `${problem}.` };
  }
}

function* checkWorkspace(workspace: object | undefined, testsDir: string, path: FieldPath): Generator<Problem> {
  for (const [name, value] of Object.entries(workspace ?? {})) {
    const target = canonicalPath(name);
    if ("problem" in target) yield { path: [...path, name], message: `${target.problem}.` };
    yield* checkFixture(value, testsDir, [...path, name]);
  }
}

function* checkFixture(value: unknown, testsDir: string, path: FieldPath): Generator<Problem> {
  const fixture = isFixture(value) && locateFixture(testsDir, value.from);
  if (fixture && "problem" in fixture) yield { path: [...path, "from"], message: fixture.problem };
}

function* checkPatterns(value: unknown, path: FieldPath): Generator<Problem> {
  const message = typeof value === "string" && patternProblem(value);
  if (message) yield { path, message };
  const members = Array.isArray(value) ? value.entries() : Object.entries(isObject(value) ? value : {});
  for (const [key, member] of members) yield* checkPatterns(member, [...path, key]);
}
