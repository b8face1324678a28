// The host side of test/fixtures/payout: a model, two tools and a client, which all report to a witness.
// None of them keeps any state, so any process can take over from any other.
import { createHash } from "node:crypto";
import { fileURLToPath } from "node:url";
import { malformation } from "./well-formed.mjs";

export const INVOICE = "Invoice 7: 40 euros";

const call = (name, args = {}) => ({ name, args });
const advance = (to) => call("archmax_advance", { to, reason: "done" });

/** The calls of each answer in a state. */
const PLAN = {
  work: [
    [
      call("charge", { what: "goods" }),
      call("charge", { what: "wrapping" }),
      call("reserve", { what: "stock" }),
      call("write_file", { file_path: "scratchpad/note.txt", content: "40 euros" }),
      call("archmax_eval", { code: 'await tools.charge({ what: "tip" })' }),
      call("archmax_workflow_ship"),
      call("archmax_workflow_label", { text: "fragile" }),
    ],
    [call("archmax_set_variables", { variables: { total: 40 } }), advance("check")],
  ],
  pack: [[call("charge", { what: "postage" }), advance("release")]],
  check: [[call("archmax_get_history"), call("charge", { what: "audit" })], [advance("approve")]],
  confirm: [[call("archmax_wait", { reason: "the bank" })], [call("charge", { what: "receipt" })], []],
};

/** What the client sends, in order. Each has a key, so it may be sent any number of times. */
export const INPUTS = [
  { message: "Pay this.", files: { invoice: { name: "invoice.txt", content: INVOICE } } },
  { message: "Any news?" },
  { decision: { target: "dispatch" } },
  { decision: { target: "settle", comment: "Fine.", seq: 2 } },
  { delivery: { trigger: { id: "bank" }, variables: { reference: "B-9" } } },
].map((input, index) => ({ ...input, idempotencyKey: `input ${index}` }));

const QUEUED_INPUT = 3;

export function digest(value) {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
}

/**
 * The options of a runtime on `store`. `witness` hears of each write and each effect, before and after it.
 * If it throws, what it was told of goes no further.
 */
export function payoutOptions(store, witness) {
  const tool = (name, idempotent) => ({
    description: `Does the ${name}.`,
    inputSchema: { type: "object", properties: { what: { type: "string" }, stamp: { type: "string" } } },
    idempotent,
    async handler({ what, stamp }, { sessionId, idempotencyKey: key }) {
      witness({ type: "before-effect" });
      const stored = (await store.read(sessionId)).filter(({ id }) => id && key.endsWith(`-${id}`));
      const [intended, finished] = ["call", "result"].map((type) => stored.some((record) => record.type === type));
      witness({ type: "effect", tool: name, sessionId, what, stamp, key, intended, finished });
      await new Promise((resolve) => setImmediate(resolve));
      witness({ type: "after-effect" });
      return `${name}d ${what}`;
    },
  });

  async function answer(request) {
    const { sessionId, state, purpose } = request.asker;
    const prefix = `${purpose} in ${state}`;
    const given = request.messages.filter(({ role, text }) => role === "assistant" && text.startsWith(prefix)).length;
    const text = `${prefix} ${given}`;
    const stored = (await store.read(sessionId)).some((record) => record.type === "answer" && record.text === text);
    witness({ type: "ask", sessionId, text, stored, malformation: malformation(request) });
    return { text, calls: purpose === "reply" ? [] : PLAN[state][given] };
  }

  return {
    workflow: "payout",
    workspace: {
      rootDir: fileURLToPath(new URL("../fixtures/payout", import.meta.url)),
      sessionStore: witnessed(store, witness),
    },
    env: {},
    model: { id: "planned", answer },
    tools: { charge: tool("charge", false), reserve: tool("reserve", true) },
  };
}

function witnessed(store, witness) {
  return {
    ...store,
    async enqueue(firing, blobs) {
      witness({ type: "before-write" });
      await store.enqueue(firing, blobs);
      witness({ type: "enqueued" });
    },
    async claim(sessionId, options) {
      const claim = await store.claim(sessionId, options);
      let length = claim.stored?.length ?? 0;
      return {
        stored: claim.stored,
        queued: claim.queued,
        deaths: claim.deaths,
        syncsEveryCommit: claim.syncsEveryCommit,
        stands: () => claim.stands(),
        onInterrupt: (listener) => claim.onInterrupt(listener),
        erase: () => claim.erase(),
        release: () => claim.release(),
        async append(commit) {
          witness({ type: "before-write" });
          await claim.append(commit);
          const from = length;
          length += commit.records.length;
          witness({ type: "commit", sessionId, from, to: length, digest: digest(commit.records) });
        },
      };
    },
  };
}

/** Takes a session from wherever it stands to its end, as a client does that retries whatever it sent. */
export async function drive(workflow, sessionId, witness, from = 0) {
  for (let input = from; input < INPUTS.length; input++) {
    if (input === QUEUED_INPUT) await workflow.enqueue(sessionId, INPUTS[input]);
    const outcome = await workflow.send(sessionId, INPUTS[input]);
    witness({ type: "told", sessionId, input, digest: digest(outcome) });
  }
}
