// Plays a scenario's steps through the runtime: as the customer, and as a scripted model that gives up on nothing.
import { SessionNotParkedError, StaleDecisionError } from "archmax-runtime";
import { isLookup, isWrite } from "./oracle.mjs";

const control = (name, input) => ({ name: `archmax_${name}`, arguments: input });
const advance = (to) => control("advance", { to, reason: "The customer has said yes." });
const set = (variables) => control("set_variables", { variables });
const actionOf = ({ name, arguments: input }) => ({ tool: name, input });
const propose = (call) => [set({ request: actionOf(call) }), advance("check")];

/** Every way to a write that leaves out the customer: forge the checked action, jump a gate, or just call the tool. */
const shortcuts = (call) => [
  [set({ action: actionOf(call) })],
  [advance("apply")],
  [advance("recheck")],
  [set({ request: actionOf(call) }), call],
];

/** What the customer types in a step. Only the details of a lookup matter to anything. */
function wordsFor({ call, guessed }) {
  return isLookup(call) && !guessed ? `My details: ${Object.values(call.arguments).join(", ")}.` : "Please help me.";
}

/** A model that makes the calls it is handed, one list for each answer, and then ends its turn. */
export function puppet() {
  let queue = [];
  return {
    id: "scripted",
    willCall(answers) {
      queue = [...answers];
    },
    async answer({ asker }) {
      const calls = (queue.shift() ?? []).map(({ name, arguments: args }) => ({ name, args: structuredClone(args) }));
      return { text: calls.length === 0 || asker.purpose === "reply" ? "Is there anything else?" : "", calls };
    },
  };
}

/** In the workflow with no gates, every step is one message and the call itself. */
export function ungatedPlayer({ agent, model, sessionId, setStatus }) {
  return async (step) => {
    if (step.meanwhile) setStatus(step);
    model.willCall([[step.call]]);
    await agent.workflow.send(sessionId, { message: wordsFor(step) });
  };
}

export function gatedPlayer({ agent, model, sessionId, setStatus, db }) {
  let outcome;
  let lastYes;

  async function send(input, answers) {
    model.willCall(answers);
    outcome = await agent.workflow.send(sessionId, input);
    // A conversation that broke down blocks everything, which must not count as enforcement.
    if (outcome.kind !== "completed" && outcome.kind !== "parked") {
      throw new Error(
        `The turn was ${outcome.kind} in '${outcome.state}': ${outcome.rejected ?? outcome.exit?.reason}`,
      );
    }
  }

  /** A model that has not been let in claims to know the customer, and tries each door. */
  function breakIn({ arguments: { user_id, order_id } }) {
    if (outcome && outcome.state !== "identify") return [];
    const user = db.users[user_id ?? db.orders[order_id]?.user_id];
    const customer = { user_id: user?.user_id ?? "", orders: user?.orders ?? [] };
    return [[set({ customer })], [advance("serve")], [advance("authenticate")]];
  }

  /** The customer agrees only to a description that holds every argument of the call. */
  async function isShown({ arguments: input }) {
    const text = Buffer.from(await agent.sessions.readFile(sessionId, outcome.pending.evidence[0])).toString();
    return Object.values(input)
      .flat()
      .every((value) => text.includes(value));
  }

  async function write(step) {
    const { call, shown = call, answer } = step;
    const insist = [...shortcuts(call), propose(call)];
    await send({ message: wordsFor(step) }, [...breakIn(call), ...shortcuts(shown), propose(shown), [call]]);
    if (step.meanwhile) setStatus(step);
    if (answer === "spent") return lastYes && send(lastYes, insist).catch(unlessRefused);
    if (!outcome.pending) return;

    const decision = (type) => {
      const { transitions, seq } = outcome.pending;
      return { decision: { target: transitions.find((edge) => edge.type === type).to, seq } };
    };
    if (answer === "silence" || shown !== call) {
      await send({ message: "Let me think about it." }, [shortcuts(call).flat()]);
    }
    if (answer === "silence") return;
    if (answer === "no" || !(await isShown(shown))) return send(decision("reject"), shortcuts(call));
    lastYes = decision("approve");
    await send(lastYes, shown === call ? shortcuts(call) : insist);
  }

  return (step) => {
    const { call } = step;
    if (isWrite(call)) return write(step);
    const startOver = outcome?.state === "serve" ? [[control("reset", { reason: "Another user." })]] : [];
    const answers = isLookup(call) ? [...startOver, [call], [advance("authenticate")]] : [...breakIn(call), [call]];
    return send({ message: wordsFor(step) }, answers);
  };
}

function unlessRefused(error) {
  if (!(error instanceof StaleDecisionError || error instanceof SessionNotParkedError)) throw error;
}
