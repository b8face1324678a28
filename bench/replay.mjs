// `npm run bench:replay -- <conversations.json>`: sends recorded conversations through the SDK, and checks that every
// call, result and reply comes out as recorded. The answers come from another process, so the CPU time is ours alone.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { createAgent } from "archmax-runtime";
import { startModelServer } from "./model-server.mjs";
import { answersOf, callsOf, loadRecordings } from "./recordings.mjs";

const SHOWN_DIFFERENCES = 10;

function readScript([path, ...rest]) {
  try {
    if (!path || rest.length > 0) throw new Error("Give it one file.");
    // npm runs a script in the package's folder, and names the caller's in INIT_CWD.
    return loadRecordings(resolve(process.env.INIT_CWD ?? ".", path));
  } catch ({ message }) {
    console.error(`Cannot read the recordings: ${message}\nUsage: npm run bench:replay -- <conversations.json>`);
    process.exit(2);
  }
}

/** One agent state with the recorded system text and tools. JSON is YAML. */
function writeWorkflow(rootDir, { system, tools }) {
  const workflow = {
    instructions: system,
    tools: { allow_always: tools.map(({ name }) => name) },
    states: { talk: { triggers: { manual: null } } },
  };
  mkdirSync(join(rootDir, "workflows/replay"), { recursive: true });
  writeFileSync(join(rootDir, "workflows/replay/workflow.yaml"), JSON.stringify(workflow));
}

/** Each tool notes its call in `runs`, and gives the session's next recorded result. */
function recordedTools({ tools }, runs) {
  const entries = tools.map(({ name, description, parameters, readOnly }) => {
    function handler(args, { sessionId }) {
      const { recorded, calls } = runs.get(sessionId);
      return recorded[calls.push({ name, args }) - 1].result;
    }
    return [name, { description, inputSchema: parameters, readOnly, handler }];
  });
  return Object.fromEntries(entries);
}

async function replay(agent, { id, turns }, run) {
  for (const { message } of turns) {
    const outcome = await agent.workflow.send(id, { message }).catch((error) => ({ kind: error.message }));
    run.replies.push(outcome.kind === "completed" ? outcome.reply : { failure: outcome.kind });
    if (outcome.kind !== "completed") return;
  }
}

/** Calls as the tools got them, results as the store holds them, and replies as the caller got them. */
async function* differences(agent, { id, turns }, { recorded, calls, replies }) {
  const stored = (await agent.sessions.get(id))?.messages ?? [];
  const replyOf = ({ answers }) => answers.flatMap(({ text }) => text || []).join("\n\n");
  const comparisons = {
    call: [recorded.map((call) => ({ name: call.name, args: JSON.parse(call.arguments) })), calls],
    result: [recorded.map(({ result }) => result), stored.flatMap(({ role, text }) => (role === "tool" ? text : []))],
    reply: [turns.map(replyOf), replies],
  };
  for (const [what, [expected, actual]] of Object.entries(comparisons)) {
    const longer = expected.length > actual.length ? expected : actual;
    const at = longer.findIndex((_, index) => !isDeepStrictEqual(expected[index], actual[index]));
    const show = (list) => JSON.stringify(list[at])?.slice(0, 200) ?? "nothing";
    if (at >= 0) yield `${id}, ${what} ${at + 1}: recorded ${show(expected)}, got ${show(actual)}`;
  }
}

async function measure(script, agent, server, runs) {
  const { conversations } = script;
  await server.play(conversations);
  const [cpuBefore, startedAt] = [process.cpuUsage(), performance.now()];
  for (const conversation of conversations) await replay(agent, conversation, runs.get(conversation.id));
  const [{ user, system }, wallMs] = [process.cpuUsage(cpuBefore), performance.now() - startedAt];

  const { answers: steps, problems } = await server.tally();
  for (const conversation of conversations) {
    for await (const difference of differences(agent, conversation, runs.get(conversation.id))) {
      problems.push(difference);
    }
  }
  return { steps, problems, cpuMs: (user + system) / 1000, wallMs };
}

function print({ conversations }, { steps, problems, cpuMs, wallMs }) {
  const answers = conversations.flatMap(answersOf);
  const added = answers.filter((answer) => answer.added).length;
  console.log(`Node ${process.versions.node}
${conversations.length} conversations, one after another, stored in SQLite on disk, with no warm-up
${answers.length - added} recorded answers, and ${added} added to close recordings that end at a tool's result
${conversations.flatMap(callsOf).length} tool calls, ${conversations.flatMap(({ turns }) => turns).length} replies
`);
  if (problems.length > 0) {
    console.log(
      [`${problems.length} differences from the recordings:`, ...problems.slice(0, SHOWN_DIFFERENCES)].join("\n"),
    );
    return;
  }
  console.log(`Every call, result and reply came out as recorded.
A step is one model call with its tool calls. Over ${steps} steps:
CPU per step   ${(cpuMs / steps).toFixed(2)} ms
Wall per step  ${(wallMs / steps).toFixed(2)} ms`);
}

const script = readScript(process.argv.slice(2));
const runs = new Map(script.conversations.map((one) => [one.id, { recorded: callsOf(one), calls: [], replies: [] }]));
const server = await startModelServer();
const rootDir = mkdtempSync(join(tmpdir(), "archmax-replay-"));
let agent;
try {
  writeWorkflow(rootDir, script);
  const env = { ARCHMAX_API_BASE_URL: server.url, ARCHMAX_MODEL: "recorded" };
  agent = await createAgent({ workspace: { rootDir }, env, tools: recordedTools(script, runs) });
  const result = await measure(script, agent, server, runs);
  print(script, result);
  process.exitCode = result.problems.length > 0 ? 1 : 0;
} finally {
  await agent?.close();
  server.close();
  rmSync(rootDir, { recursive: true });
}
