// Single turns that do a great deal.
import { equal, ok } from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { writeFiles } from "../files.mjs";
import { filler } from "../stepped-script.mjs";
import { assertCompleted, codeWorkflow, entry, instantModel, turnOperations, workflowFile } from "./workspaces.mjs";

const FILES_PER_SKILL = 100;

export const history = {
  // The CLI and the server stop a turn at 400 steps.
  title: "A loop of N code states, each of which reads the history and adds 1 kB to it",
  size: 390,
  prepare({ root, size }) {
    const step = { type: "code", script: "scripts/step.js", ...entry, transitions: [{ to: "step" }, { to: "last" }] };
    writeFiles(root, {
      ...workflowFile("loop", { step, last: { type: "code", script: "scripts/last.js" } }),
      "workflows/loop/scripts/step.js": `export default async ({ tools }) => {
        const { trail } = JSON.parse(await tools.archmax_get_history());
        const reason = "${filler(0, 500)}";
        await tools.archmax_advance({ to: trail.length < ${size} ? "step" : "last", reason });
      };`,
      "workflows/loop/scripts/last.js": "export default () => {};",
    });
  },
  operations: turnOperations("run it", "loop", ({ trail }, size) => equal(trail.length, size + 1)).map((operation) => ({
    ...operation,
    // Each read is of the whole history, so ten times the rounds read a hundred times the bytes.
    job: 100,
    after: operation.via === "sdk" ? storedLog : undefined,
  })),
};

async function storedLog({ sessions }) {
  const [{ sessionId }] = await sessions.list({ limit: 1 });
  const value = JSON.stringify(await sessions.export(sessionId)).length / 1000;
  return [{ title: "then its export holds", unit: "kB", job: 10, value }];
}

export const grep = {
  title: `N skill files of 2 kB, ${FILES_PER_SKILL} to a skill`,
  size: 10_000,
  prepare({ root, size }) {
    const skills = Array.from({ length: size / FILES_PER_SKILL }, (_, index) => `skill-${index}`);
    for (const [index, skill] of skills.entries()) {
      const files = { "SKILL.md": `---\nname: ${skill}\ndescription: Reference notes.\n---\nA NEEDLE is here.\n` };
      for (let file = 1; file < FILES_PER_SKILL; file++) {
        const text = filler(index * FILES_PER_SKILL + file, 2000).replace(/(.{70}\S*) /g, "$1\n");
        files[`assets/part-${file % 10}/note-${file}.md`] = text;
      }
      writeFiles(join(root, "skills", skill), files);
    }
    const search = `const found = await tools.grep({ pattern: "NEEDLE", path: "skills" });
      await tools.archmax_set_variables({ variables: { found: found.split("\\n").length } });`;
    writeFiles(root, codeWorkflow("search", search, { skills: { allow: skills } }));
  },
  operations: turnOperations("grep them all", "search", ({ variables }, size) =>
    equal(variables.found.value, size / FILES_PER_SKILL),
  ),
};

const assertChildren = ({ trail }, size) => equal(trail.filter(({ status }) => status === "ok").length, size);

export const fanOut = {
  title: "A fan-out to N children, each one code state",
  size: 500,
  prepare({ root, size }) {
    const tool = "archmax_workflow_double";
    const manual = { description: "Double a number.", requires: ["number"], returns: ["doubled"] };
    const each = (call) => `Array.from({ length: ${size} }, (_, number) => (${call}))`;
    writeFiles(root, {
      ...codeWorkflow(
        "double",
        "await tools.archmax_set_variables({ variables: { doubled: variables.number * 2 } });",
        {
          triggers: { manual },
        },
      ),
      ...codeWorkflow(
        "by-script",
        `await Promise.all(${each(`tools.${tool}({ number })`)});`,
        { tools: { allow: [tool] } },
        { settings: { maxPtcCalls: size, timeoutMs: 120_000 } },
      ),
      ...workflowFile("by-agent", { work: { ...entry, instructions: "Double them.", tools: { allow: [tool] } } }),
      ...instantModel(
        `messages.at(-1).role === "tool" ? { text: "Done.", calls: [] } : { text: "", calls: ${each(`{ name: "${tool}", args: { number } }`)} }`,
      ),
    });
  },
  operations: [
    ...turnOperations("from a script", "by-script", assertChildren),
    ...turnOperations("from one answer of the agent", "by-agent", assertChildren),
  ],
};

const NAME = "scan.bin";
const STORED = `scratchpad/attachments/${NAME}`;

export const attachment = {
  title: "An attachment of N megabytes",
  size: 50,
  prepare({ root }) {
    const triggers = { manual: { requires: [{ name: "scan", type: "file" }] } };
    const copy = 'await tools.copy_file({ source: variables.scan, destination: "scratchpad/copy.bin" });';
    writeFiles(root, codeWorkflow("file", copy, { triggers }));
    // The server takes 25 MB unless told otherwise, and base64 adds a third.
    return { serveOptions: ["--max-body-bytes", "100000000"] };
  },
  operations: [
    roundTrip("sdk", async (sdk, { content }) => {
      const workflow = await sdk.workflow();
      const outcome = await workflow.send(undefined, { files: { scan: { name: NAME, content } } });
      return sdk.sessions.readFile(assertCompleted(outcome).sessionId, STORED);
    }),
    roundTrip("cli", async (archmax, { path }) => {
      const outcome = JSON.parse(await archmax("run", "file", "--file", `scan=${path}`, "--json"));
      return archmax("files", assertCompleted(outcome).sessionId, STORED);
    }),
    roundTrip("http", async (http, { content }) => {
      const files = { scan: { name: NAME, base64: content.toString("base64") } };
      const outcome = await http.post("/v1/workflows/file/triggers/manual", { files });
      return http.bytes(`/v1/sessions/${assertCompleted(outcome).sessionId}/files/${encodeURIComponent(STORED)}`);
    }),
  ],
};

function roundTrip(via, send) {
  return {
    title: "hand it in, copy it, read it back",
    via,
    /** New bytes each time, since the store keeps equal files once. */
    before({ root, size }) {
      const content = randomBytes(size * 1e6);
      writeFiles(root, { [NAME]: content });
      return { content, path: join(root, NAME) };
    },
    run: async (client, _, file) => ok(file.content.equals(await send(client, file))),
  };
}
