// The synthetic workload. A step is one model call and one tool call that returns 1 kB.
import { tagged } from "./recordings.mjs";

const RESULT_CHARS = 1000;

/** Seeded words that differ from call to call, so that no store gains by sharing equal results. */
export function filler(seed, length) {
  let state = seed + 1;
  let text = "";
  while (text.length < length) {
    state = (state * 48271) % 2147483647;
    text += `${state.toString(36)} `;
  }
  return `${text.slice(0, length - 1)}.`;
}

/** @returns {import("./recordings.mjs").Script} */
export function steppedScript({ sessions, steps, name = "session" }) {
  const conversations = Array.from({ length: sessions }, (_, session) => {
    const id = `${name}-${session}`;
    const answers = Array.from({ length: steps }, (_, step) => {
      const result = filler(session * steps + step, RESULT_CHARS);
      const call = { id: `call_${session}_${step}`, name: "look_up", arguments: `{"record":${step}}`, result };
      return { text: "", calls: [call] };
    });
    answers.push({ text: `I looked up ${steps} records.`, calls: [] });
    return { id, turns: [{ message: tagged(id, "Look the records up."), answers }] };
  });
  const parameters = { type: "object", properties: { record: { type: "integer" } }, required: ["record"] };
  return {
    system: "Look up each record, then say how many there were.",
    tools: [{ name: "look_up", description: "Look one record up.", parameters, readOnly: true }],
    conversations,
  };
}
