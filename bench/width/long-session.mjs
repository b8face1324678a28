// A session of many steps, each a model call and a tool call that returns 1 kB.
import { equal, ok } from "node:assert/strict";
import { createAgent } from "../../dist/index.js";
import { writeFiles } from "../files.mjs";
import { steppedScript } from "../stepped-script.mjs";
import { assertCompleted, entry, workflowFile } from "./workspaces.mjs";

const ID = "session-0";
const FOLLOW_UP = { message: "And now?", answers: [{ text: "That is all.", calls: [] }] };

async function prepare({ root, size, model }) {
  const { tools, conversations } = steppedScript({ sessions: 1, steps: size });
  const [{ message, answers }] = conversations[0].turns;
  writeFiles(root, workflowFile("long", { work: { ...entry, instructions: "Work.", tools: { allow: ["look_up"] } } }));
  writeFiles(root, {
    "archmax.config.mjs": `export default { tools: { look_up: {
      description: "Look one record up.", inputSchema: ${JSON.stringify(tools[0].parameters)}, handler: () => "" } } };`,
  });

  // The history is made with a model in this process, since sending every prefix of it would take minutes.
  let step = 0;
  async function answer() {
    const { text, calls } = answers[step++];
    return { text, calls: calls.map((call) => ({ name: call.name, args: JSON.parse(call.arguments) })) };
  }
  const handler = ({ record }) => answers[record].calls[0].result;
  const agent = await createAgent({
    workspace: { rootDir: root },
    model: { id: "instant", answer },
    tools: { look_up: { description: tools[0].description, inputSchema: tools[0].parameters, handler } },
  });
  assertCompleted(await agent.workflow.send(ID, { message }, { recursionLimit: size * 3 }));
  const timeline = await agent.sessions.timeline(ID);
  const lastCall = timeline.findLast(({ events }) => events.some(({ type }) => type === "tool-result")).step;
  await agent.close();
  await model.play([{ id: ID, turns: [{ message, answers }, ...Array(100).fill(FOLLOW_UP)] }]);
  return { steps: timeline.length, lastCall };
}

const { message } = FOLLOW_UP;
const assertAnswered = (outcome) => equal(assertCompleted(outcome).reply, FOLLOW_UP.answers[0].text);

/** Leaves a copy of the session just after its last tool call, as a process that died there would. */
async function interrupt({ root, lastCall }) {
  const agent = await createAgent({ workspace: { rootDir: root } });
  const { sessionId, status } = await agent.workflow.fork(ID, { at: lastCall });
  await agent.close();
  equal(status, "running");
  return sessionId;
}

export const resume = {
  title: "A session of N steps, in a process that has not seen it",
  size: 5000,
  prepare,
  operations: [
    {
      title: "resume its interrupted turn",
      via: "sdk",
      before: interrupt,
      run: async (sdk, _, id) => assertCompleted(await sdk.resume(id)),
    },
    {
      title: "resume its interrupted turn",
      via: "cli",
      before: interrupt,
      run: async (archmax, _, id) => assertCompleted(JSON.parse(await archmax("resume", id, "--json"))),
    },
    {
      title: "send the next message",
      via: "sdk",
      run: async (sdk) => assertAnswered(await (await sdk.workflow()).send(ID, { message })),
    },
    {
      title: "send the next message",
      via: "cli",
      run: async (archmax) =>
        assertAnswered(JSON.parse(await archmax("run", "long", message, "--session", ID, "--json"))),
    },
    {
      title: "send the next message",
      via: "http",
      run: async (http) => assertAnswered(await http.post(`/v1/sessions/${ID}/messages`, { message })),
    },
    {
      title: "read its timeline",
      via: "sdk",
      run: async (sdk, { steps }) => ok((await sdk.sessions.timeline(ID)).length >= steps),
    },
    {
      title: "read its timeline",
      via: "cli",
      run: async (archmax, { steps }) => ok((await archmax("sessions", ID)).includes(String(steps))),
    },
    {
      title: "read its timeline",
      via: "http",
      run: async (http, { steps }) => ok((await http.get(`/v1/sessions/${ID}/steps`)).steps.length >= steps),
    },
  ],
};

const forking = (via, fork) => ({
  title: "fork at its last step",
  via,
  run: async (client, { steps }) => equal((await fork(client, steps)).forkedFrom.step, steps),
});

export const fork = {
  title: "A session of N steps",
  size: 5000,
  prepare,
  operations: [
    forking("sdk", (sdk, at) => sdk.fork(ID, { at })),
    forking("cli", async (archmax, at) => JSON.parse(await archmax("fork", ID, "--at", String(at), "--json"))),
    forking("http", (http, at) => http.post(`/v1/sessions/${ID}/fork`, { at })),
  ],
};
