// What a case's actions do to its session.
import type { Runtime } from "../sdk/runtime.js";
import type { Workflow } from "../sdk/workflow.js";
import { nextApprover } from "../session/deciders.js";
import type { Pending } from "../session/park.js";
import type { Outcome } from "../session/views.js";
import { attachedFiles, workspaceFiles } from "./fixtures.js";
import type { Case } from "./read-case.js";
import type { ActionStep } from "./steps.js";

export interface Scene {
  testCase: Case;
  runtime: Runtime;
  workflow: Workflow;
  sessionId: string;
  /** Where the case has stopped its clock, if it has. */
  time: { now: number | undefined };
  now(): number;
  signal: AbortSignal;
}

/** Gives the outcome of the turn, for the actions that take one. `pending` is the park that the session is in. */
export async function act(step: ActionStep, scene: Scene, pending: Pending | undefined): Promise<Outcome | undefined> {
  const { testCase, runtime, workflow, sessionId, time, signal } = scene;
  switch (step.name) {
    case "send": {
      const { document } = testCase;
      const given = typeof step.value === "string" ? { message: step.value } : step.value;
      // A trigger's `requires` is checked on every turn, but a message to a parked session starts none.
      const {
        message,
        trigger = pending ? undefined : document.trigger,
        variables = pending ? undefined : document.variables,
      } = given;
      const attachments = attachedFiles(testCase.testsDir, given.attachments);
      const firing = { message, variables, attachments, trigger: trigger === undefined ? undefined : idOf(trigger) };
      return workflow.send(sessionId, firing, { signal });
    }
    case "decide": {
      const approver = pending?.channel === "decision" ? nextApprover(pending) : undefined;
      const { by = approver, ...decision } = step.value;
      return workflow.decide(sessionId, { ...decision, by, seq: pending?.seq }, { signal });
    }
    case "deliver": {
      const attachments = attachedFiles(testCase.testsDir, step.value.attachments);
      return workflow.deliver(sessionId, { ...step.value, attachments, trigger: idOf(step.value.trigger) }, { signal });
    }
    case "wake":
      if (pending?.resumeAt) time.now = Math.max(scene.now(), Date.parse(pending.resumeAt));
      return workflow.wake(sessionId, { signal });
    case "clock":
      time.now = Date.parse(step.value);
      return undefined;
    case "workspace":
      if (Object.keys(step.value).length === 0) return undefined;
      await runtime.sessions.seed(sessionId, workspaceFiles(testCase.testsDir, step.value), {
        workflow: workflow.slug,
      });
      return undefined;
  }
}

function idOf(trigger: string | { id: string }): { id: string } {
  return typeof trigger === "string" ? { id: trigger } : trigger;
}
