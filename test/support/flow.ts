// A workflow on the real store and sandbox, with only the model scripted.
import { onTestFinished } from "vitest";
import { type ModelScript, scriptedModel } from "../../src/cases/scripted-model.js";
import { type AgentOptions, createAgent, type Outcome, type RuntimeEvent } from "../../src/index.js";
import { workspace } from "./workspace.js";

export const manual = { triggers: { manual: null } };
export const edges = (...slugs: string[]) => slugs.map((to) => ({ to, description: `Towards ${to}.` }));
export const code = (name: string, rest = {}) => ({ type: "code", script: `scripts/${name}.js`, ...rest });
export const human = (...slugs: string[]) => ({ type: "human", instructions: "Decide.", transitions: edges(...slugs) });

export const say = (text: string) => ({ say: text });
export const call = (tool: string, input = {}) => ({ call: [{ tool, input }] });
export const together = (...answers: ReturnType<typeof call>[]) => ({ call: answers.flatMap((answer) => answer.call) });
export const advance = (to: string, reason = "done") => call("archmax_advance", { to, reason });
export const set = (variables: object, lock?: boolean) => call("archmax_set_variables", { variables, lock });

/** Script statements. */
export const go = (to: string, reason = "done") => `await tools.archmax_advance(${JSON.stringify({ to, reason })});`;
export const keep = (expression: string) =>
  `await tools.archmax_set_variables({ variables: { kept: ${expression} } });`;
export const HISTORY = "const { messages, trail } = JSON.parse(await tools.archmax_get_history());";

export const route = ({ trail }: Pick<Outcome, "trail">) => trail.map(({ kind, to }) => `${kind}:${to}`).join(" ");

/** The files of one workflow. Scripts go by name under scripts/, or by their own path. */
export function workflowFiles(slug: string, document: object, scripts: Record<string, string> = {}) {
  const files = Object.entries(scripts).map(([name, source]) => [
    `workflows/${slug}/${name.includes("/") ? name : `scripts/${name}.js`}`,
    source,
  ]);
  return { [`workflows/${slug}/workflow.yaml`]: { instructions: "Help.", ...document }, ...Object.fromEntries(files) };
}

interface Setup extends AgentOptions {
  scripts?: Record<string, string>;
  files?: Record<string, unknown>;
  answers?: ModelScript;
  /** Host tools by name, each with its result. Their calls are listed in `effects`. */
  results?: Record<string, unknown>;
}

/** Assembles the workflow `main`. The test fails if the scripted answers are not used exactly. */
export async function flow(document: object, { scripts, files, answers = {}, results = {}, ...options }: Setup = {}) {
  const rootDir = workspace({ ...workflowFiles("main", document, scripts), ...files });
  const model = scriptedModel(answers);
  const events: RuntimeEvent[] = [];
  const effects: [tool: string, input: unknown][] = [];
  const tools = Object.entries(results).map(([name, result]) => {
    const handler = (input: unknown) => {
      effects.push([name, input]);
      return result;
    };
    return [name, { description: name, inputSchema: { type: "object" }, handler }];
  });
  const agent = await createAgent({
    workflow: "main",
    model,
    env: {},
    onEvent: (event) => void events.push(event),
    ...options,
    tools: { ...Object.fromEntries(tools), ...options.tools },
    workspace: { ...options.workspace, rootDir },
  });
  onTestFinished(async () => {
    await agent.close();
    model.verify();
  });
  return {
    agent,
    rootDir,
    events,
    effects,
    requests: model.requests,
    send: (input: Parameters<typeof agent.workflow.send>[1] = { message: "Hello." }, sessionId = "s") =>
      agent.workflow.send(sessionId, input),
    /** What the agent's calls were answered with, in order. */
    async answersIn(sessionId = "s") {
      const session = await agent.sessions.get(sessionId);
      return (session?.messages ?? []).filter(({ role }) => role === "tool").map(({ text }) => text);
    },
  };
}
