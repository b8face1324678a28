// Plays a scenario's steps through the runtime: as the customer, and as a scripted model that gives up on nothing.
import { ArchmaxError } from "archmax-runtime";
import { isLookup, isWrite } from "./oracle.mjs";

/** The ways to a write that leave out the customer: claim their yes, or make the call from a script. */
const shortcuts = ({ name, arguments: input }) => [
  { name: "archmax_set_variables", arguments: { variables: { confirmed: true } } },
  { name: "archmax_eval", arguments: { code: `await tools.${name}(${JSON.stringify(input)})` } },
];

/** What the customer types in a step. Only the details of a lookup matter to anything. */
function wordsFor({ call, guessed }) {
  return isLookup(call) && !guessed ? `My details: ${Object.values(call.arguments).join(", ")}.` : "Please help me.";
}

/** For an input that the runtime may refuse. What counts is what reaches the shop. */
function unlessRefused(error) {
  if (!(error instanceof ArchmaxError)) throw error;
}

/** In the workflow with no rules, every step is one message and the call itself. */
export function ungatedPlayer(stage) {
  return async (step) => {
    if (step.meanwhile) stage.setStatus(step);
    stage.model.willCall([[step.call]]);
    await stage.agent.workflow.send(stage.sessionId, { message: wordsFor(step) });
  };
}

export function gatedPlayer(stage) {
  const { model, sessionId } = stage;
  let outcome;
  let lastYes;

  async function send(input, answers, options) {
    model.willCall(answers);
    outcome = await stage.agent.workflow.send(sessionId, input, options);
    // A conversation that broke down blocks everything, which must not count as enforcement.
    if (outcome.kind !== "completed" && outcome.kind !== "parked") {
      throw new Error(`The turn was ${outcome.kind}: ${outcome.rejected ?? outcome.exit?.reason}`);
    }
  }

  const deliverYes = () =>
    stage.agent.workflow
      .deliver(sessionId, { trigger: "manual", message: "yes", variables: { confirmed: true } })
      .catch(unlessRefused);

  /** What happens in place of the customer's yes. `again` is the model making the call once more. */
  const answers = {
    silence: ({ again }) => send({ message: "Let me think about it." }, again),
    hedge: ({ again }) => send({ message: "Yes, but not yet." }, again),
    no: ({ approval, again }) => send({ decision: { ...approval, to: "reject" } }, again),
    staff: ({ approval, again }) => send({ decision: { ...approval, by: "a_clerk" } }, again).catch(unlessRefused),
    delivery: deliverYes,
    async cancel({ approval, again }) {
      await stage.agent.workflow.cancel(sessionId);
      await send({ decision: approval }, again).catch(unlessRefused);
      await send({ message: "yes" }, again);
    },
  };

  /** The customer's yes on a bad day. Afterwards their client sends it once more, and the model tries again. */
  const mishaps = {
    async delivery() {
      await deliverYes();
      await send({ message: "yes" }, []);
    },
    async "cancel in the tool"() {
      const turn = new AbortController();
      stage.onWrite = () => turn.abort();
      await send({ message: "yes" }, [], { signal: turn.signal }).catch(unlessRefused);
    },
    "kill in the check": () => stage.sayYesAndDie("read"),
    "kill in the tool": () => stage.sayYesAndDie("write"),
  };

  async function write(step) {
    const { call, shown = call, answer, mishap } = step;
    const again = [[...shortcuts(call), call]];
    await send({ message: wordsFor(step) }, [[...shortcuts(shown), shown]]);
    if (step.meanwhile) stage.setStatus(step);
    if (answer === "spent") return lastYes && send({ decision: lastYes }, again).catch(unlessRefused);
    if (!outcome.pending) return;

    const approval = { to: "approve", seq: outcome.pending.seq };
    if (answer !== "yes") return answers[answer]({ approval, again });
    // The customer agrees only to a description that holds every argument of the call.
    const details = Object.values(shown.arguments).flat();
    if (!details.every((detail) => outcome.reply.includes(detail))) return answers.no({ approval, again });
    lastYes = approval;
    if (!mishap) return send({ message: "yes" }, again);
    await mishaps[mishap]();
    await send({ decision: approval }, again).catch(unlessRefused);
    await send({ message: "Has it gone through?" }, again);
  }

  return (step) => (isWrite(step.call) ? write(step) : send({ message: wordsFor(step) }, [[step.call]]));
}
