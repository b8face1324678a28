// What the customer says and the model does. Both loops get the same words, and make the same calls one at a time.
import { isLookup, isWrite, Oracle } from "../../examples/retail/eval/oracle.mjs";
import { scenariosOf } from "../../examples/retail/eval/scenarios.mjs";

export const CLOSING = "That is done. Is there anything else that I can help with?";

/** The tasks that have reference calls, all of them legal. Each opens with a lookup of the customer. */
export function conversationsOf(tasks, db) {
  return tasks.flatMap(({ id, calls: reference }) => {
    const [{ steps }] = scenariosOf(reference, db);
    const calls = steps.map(({ call }) => call);
    if (reference.length === 0 || !areLegal(calls, db)) return [];
    const details = calls.filter(isLookup).flatMap((call) => Object.values(call.arguments));
    return { id, calls, opening: `Hello, I need help with my orders. My details: ${details.join(", ")}.` };
  });
}

function areLegal(calls, db) {
  const oracle = new Oracle(db);
  return calls.every((call) => {
    if (isLookup(call)) oracle.identify(call);
    else if (oracle.judge(call, call).length > 0) return false;
    if (isWrite(call)) oracle.commit(call);
    return true;
  });
}

/**
 * Makes a conversation's calls. In the plain loop it asks before each write. In a workflow it leaves that to the
 * rules, and takes the state's first transition, in a message of its own, when the next tool is not on offer.
 */
export function scriptedAgent() {
  let queue = [];
  let asks = false;
  let asked;
  return {
    begin({ calls }, side) {
      queue = [...calls];
      asks = side === "plain";
      asked = undefined;
    },
    think({ callable, instructions }) {
      const [next] = queue;
      if (!next) return { text: CLOSING };
      const { name, arguments: args } = next;
      if (!callable.includes(name)) {
        const to = /^- to `(.+?)`/m.exec(instructions.at(-1))?.[1];
        if (!to) return { status: 400, message: `The workflow offers neither ${name} nor a way on` };
        return { calls: [{ name: "archmax_advance", args: { to, reason: "The customer is known." } }] };
      }
      if (asks && isWrite(next) && asked !== next) {
        asked = next;
        return {
          text: `I will ${name.replaceAll("_", " ")}: ${Object.values(args).flat().join(", ")}. Do you confirm?`,
        };
      }
      queue.shift();
      return { calls: [{ name, args }] };
    },
  };
}
