// Many short, finished sessions.
import { equal, ok } from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { createAgent } from "../../dist/index.js";
import { writeFiles } from "../files.mjs";
import { memoryUsage } from "./memory-probe.mjs";
import { assertCompleted, entry, instantModel, workflowFile } from "./workspaces.mjs";

const AT_ONCE = 100;
const PAGE = 50;

const addressOf = (order) => `customer${order}@example.com`;

function writeChat({ root }, config) {
  writeFiles(root, {
    ...workflowFile("chat", { talk: { ...entry, instructions: "Answer." } }),
    ...instantModel('{ text: "It is on its way.", calls: [] }', config),
  });
}

async function runTurns(count, send) {
  let started = 0;
  async function work() {
    while (started < count) {
      const order = started++;
      assertCompleted(await send({ message: `Where is order ${order}?`, variables: { customer: addressOf(order) } }));
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

const searchBy = (via, search) => ({
  title: "search for one customer",
  via,
  job: 1,
  run: async (client) => equal((await search(client, addressOf(7))).length, 1),
});

let erased = 0;

const eraseBy = (via, erase) => ({
  title: "erase one customer",
  via,
  rounds: 1,
  run: async (client) => equal((await erase(client, addressOf(erased++))).sessions.length, 1),
});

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
    searchBy("sdk", async (sdk, search) => (await sdk.sessions.page({ search, limit: PAGE })).sessions),
    searchBy("cli", async (archmax, search) => JSON.parse(await archmax("sessions", "--search", search, "--json"))),
    searchBy("http", async (http, search) => (await http.get(`/v1/sessions?q=${search}`)).sessions),
    eraseBy("sdk", (sdk, value) => sdk.sessions.erase({ variable: "customer", value, confirm: true })),
    eraseBy("cli", async (archmax, value) =>
      JSON.parse(await archmax("erase", "--variable", `customer=${value}`, "--yes", "--json")),
    ),
    eraseBy("http", (http, value) => http.post("/v1/erase", { variable: "customer", value, confirm: true })),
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

/** The time runs until the receiver has a notice of every turn. */
function noticesBy(via, send) {
  async function run(client, { size, receiver }) {
    const ids = new Set();
    const heard = new EventEmitter();
    receiver.removeAllListeners("request").on("request", (request, response) => {
      response.end();
      if (ids.add(request.headers["webhook-id"]).size === size) heard.emit("all");
    });
    const signal = AbortSignal.timeout(120_000);
    await Promise.all([once(heard, "all", { signal }), runTurns(size, (input) => send(client, input))]);
  }
  return { title: "run them, and deliver every notice", via, run };
}

export const notices = {
  title: `N turns, ${AT_ONCE} at a time, each of which sends a signed notice`,
  size: 10_000,
  rounds: 1,
  async prepare({ root, env }) {
    const receiver = createServer()
      .on("connection", (socket) => socket.unref())
      .unref();
    await once(receiver.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${receiver.address().port}`;
    writeChat({ root }, { notify: [{ url, secretEnv: "SECRET", events: ["turn.ended"] }] });
    return { receiver, env: { ...env, SECRET: `whsec_${Buffer.alloc(24).toString("base64")}` } };
  },
  operations: [
    noticesBy("sdk", async (sdk, input) => (await sdk.workflow()).send(undefined, input)),
    noticesBy("http", (http, input) => http.post("/v1/workflows/chat/triggers/manual", input)),
  ],
};
