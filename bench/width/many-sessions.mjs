// Many short, finished sessions.
import { equal, ok } from "node:assert/strict";
import { createAgent } from "../../dist/index.js";
import { writeFiles } from "../files.mjs";
import { memoryUsage } from "./memory-probe.mjs";
import { assertCompleted, entry, instantModel, workflowFile } from "./workspaces.mjs";

const AT_ONCE = 100;
const PAGE = 50;

function writeChat({ root }) {
  writeFiles(root, {
    ...workflowFile("chat", { talk: { ...entry, instructions: "Answer." } }),
    ...instantModel('{ text: "It is on its way.", calls: [] }'),
  });
}

async function runTurns(count, send) {
  let started = 0;
  async function work() {
    while (started < count) {
      const order = started++;
      assertCompleted(await send({ message: `Where is order ${order}?`, variables: { order } }));
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

export const sessions = {
  title: "N stored sessions",
  size: 100_000,
  async prepare(workspace) {
    writeChat(workspace);
    const agent = await createAgent({ workspace: { rootDir: workspace.root } });
    await runTurns(workspace.size, (input) => agent.workflow.send(undefined, input));
    await agent.close();
  },
  operations: [
    {
      title: "the newest page",
      via: "sdk",
      job: 1,
      run: async (sdk) => equal((await sdk.sessions.page({ limit: PAGE })).sessions.length, PAGE),
    },
    {
      title: "the newest page",
      via: "cli",
      job: 1,
      run: async (archmax) => ok((await archmax("sessions")).includes("completed")),
    },
    {
      title: "the newest page",
      via: "http",
      job: 1,
      run: async (http) => equal((await http.get(`/v1/sessions?limit=${PAGE}`)).sessions.length, PAGE),
    },
    {
      title: "the failed ones, of which there are none",
      via: "http",
      job: 1,
      run: async (http) => equal((await http.get("/v1/sessions?status=failed")).sessions.length, 0),
    },
    { title: "all of them", via: "sdk", run: async (sdk, { size }) => equal((await sdk.sessions.list()).length, size) },
    {
      title: "all of them",
      via: "cli",
      run: async (archmax, { size }) => equal(JSON.parse(await archmax("sessions", "--json")).length, size),
    },
  ],
};

function holding({ heapUsed, external, rss }) {
  return [
    { title: "then the heap and buffers hold", unit: "MB", job: 1, value: (heapUsed + external) / 1e6 },
    { title: "then the process holds", unit: "MB", job: 1, value: rss / 1e6 },
  ];
}

export const memory = {
  title: `N finished turns in one process, ${AT_ONCE} at a time`,
  size: 100_000,
  rounds: 1,
  prepare: writeChat,
  operations: [
    {
      title: "run them",
      via: "sdk",
      async run(sdk, { size }) {
        const workflow = await sdk.workflow();
        await runTurns(size, (input) => workflow.send(undefined, input));
      },
      after: () => holding(memoryUsage()),
    },
    {
      title: "run them",
      via: "http",
      run: (http, { size }) => runTurns(size, (input) => http.post("/v1/workflows/chat/triggers/manual", input)),
      after: async (http) => holding(await http.memoryUsage()),
    },
  ],
};
