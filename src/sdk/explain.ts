import { join } from "node:path";
import { explainStates, type StateExplanation } from "../explain/explain.js";
import { readSession } from "../runtime/log/reading.js";
import { UnknownSessionError } from "../session/errors.js";
import { exists } from "../session/session.js";
import { readYaml } from "../spec/yaml-file.js";
import { readText } from "../workspace/read-text.js";
import type { Assembly } from "./assembly.js";

/** A workflow as a session that has just started finds it, or as it is for a stored session. */
export type ExplainTarget = ({ workflow: string } | { sessionId: string }) & {
  /** Without it: every state of a workflow, or the state that a session stands in. */
  state?: string;
};

export interface Explanation {
  workflow: string;
  /** The file that each `line` is in, relative to the workspace. */
  file: string;
  states: StateExplanation[];
}

export async function explain({ host, options }: Assembly, target: ExplainTarget): Promise<Explanation> {
  const session = "sessionId" in target ? await readSession(host, target.sessionId) : undefined;
  if (session && !exists(session)) throw new UnknownSessionError(session.id);
  const workflow = "workflow" in target ? target.workflow : (session?.workflow ?? "");
  const definition = await host.definition(workflow);
  const file = `workflows/${workflow}/workflow.yaml`;
  const { locate } = readYaml(readText(join(options.rootDir, file)), file);
  const lineOf = (field: string): number => locate(field.split(".")).line;
  const states = explainStates({ host, definition, lineOf, session }, target.state ?? session?.state);
  return { workflow, file, states };
}
