import fc from "fast-check";
import { expect, test } from "vitest";
import { Conversation } from "./conversation.js";

const machine = { states: new Map([["talk", { type: "agent" }]]) };
const deltas = fc.array(fc.string({ unit: fc.constantFrom("a", "b"), minLength: 1, maxLength: 3 }), { maxLength: 4 });

test("however a call is retried or joined late, the client's text is the server's, and ends with the stored answer", () => {
  const property = fc.property(fc.array(deltas, { maxLength: 3 }), deltas, fc.nat(12), (failed, last, missed) => {
    const text = `${last.join("")}.`;
    const live = [...failed, last].flatMap((pieces) => [
      { type: "model-retry" },
      ...pieces.map((text) => ({ type: "agent-text-delta", text })),
    ]);
    const events = [{ type: "turn-start" }, ...live.slice(missed), { type: "agent-text", text }];
    const conversation = new Conversation({ catalog: { find: () => ({ machine }) }, workflow: "w" });
    const client: string[] = [];
    for (const chunk of events.flatMap((event) => conversation.apply({ ...event, state: "talk", seq: 1 }))) {
      if (chunk.type === "text-start") client[Number(chunk.id)] = "";
      if (chunk.type === "text-delta") client[Number(chunk.id)] += chunk.delta;
    }
    expect(client).toEqual(conversation.answer.parts.map(({ text }) => text));
    expect(client.at(-1)).toBe(text);
    if (failed.every((pieces) => text.startsWith(pieces.join("")))) expect(client).toEqual([text]);
  });
  fc.assert(property, { seed: 18, numRuns: 500 });
});
