import { existsSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

const call = (name, args) => ({ name, args });
const holds = (condition) => existsSync(new URL(condition, import.meta.url));
const find = (email) => call("find_employee", { email });
const advance = (to) => call("archmax_advance", { to, reason: "ready" });

/** The answer in each state, given the messages so far. */
const rules = {
  intake: (messages) =>
    messages.some(({ role }) => role === "tool")
      ? { calls: [advance("record")] }
      : { text: "Let me look you up in the directory.", calls: [find("boss@example.com"), find("${{employee}}")] },
  review: (messages) => {
    const echo = messages.findLast(({ role, text }) => role === "user" && text.startsWith("Repeat: "));
    return { text: echo?.text.slice("Repeat: ".length) ?? "Your claim is waiting for approval." };
  },
  paid: (messages) => (messages.at(-1).tool === "pay" ? { text: "It has been paid." } : { calls: [call("pay", {})] }),
  check: () => ({ text: "It is being checked." }),
  declined: () => ({ text: "It was declined." }),
  count: (messages) => {
    const made = messages.filter(({ tool }) => tool === "find_employee").length;
    if (made < Number(messages[1].text))
      return { text: `Entry **${made + 1}**.`, calls: [find(`${made + 1}@example.com`)] };
    const waited = messages.some(({ tool }) => tool === "archmax_wait");
    return { calls: [waited ? advance("done") : call("archmax_wait", { reason: "the go-ahead" })] };
  },
  take: (messages) =>
    messages.some(({ tool }) => tool)
      ? { text: "Your order is complete." }
      : { calls: [call("archmax_workflow_invoice", {})] },
  refund: (messages) => {
    const answer = messages.findLast(({ tool }) => tool === "refund");
    const args = { order: "A-1", amount: 120.5, lines: [{ item: "Desk lamp", count: 2 }] };
    return answer ? { text: `The shop says: ${answer.text.split("\n")[0]}` } : { calls: [call("refund", args)] };
  },
  done: () => ({ text: "All done." }),
};

export default {
  model: {
    id: "scripted",
    /** When it stalls, it does so after three words. */
    async answer({ asker, messages }, { signal, onText }) {
      if (holds("model-fails")) throw new Error("The model is out of order.");
      const { text = "", calls = [] } = rules[asker.state](messages);
      for (const [index, word] of (text.match(/\S+\s*/g) ?? []).entries()) {
        while (index === 3 && holds("model-stalls")) await pause(20, undefined, { signal });
        onText?.(word);
      }
      return {
        text,
        calls,
        usage: { inputTokens: 900, outputTokens: 100, cacheReadTokens: 450, cacheCreationTokens: 0 },
      };
    },
  },
  connections: { bank: { type: "github", secret: "for the tests" } },
  pricing: { input: 1, output: 1, cacheRead: 1 },
  tools: {
    find_employee: {
      description: "Look up an employee.",
      inputSchema: { type: "object", properties: { email: { type: "string" } }, required: ["email"] },
      idempotent: true,
      handler: ({ email }) => ({ email, team: "Design" }),
    },
    refund: {
      description: "Refund an order.",
      inputSchema: {
        type: "object",
        properties: { order: { type: "string" }, amount: { type: "number" }, lines: { type: "array" } },
      },
      handler: ({ amount, lines }) => `refunded ${amount} for ${lines[0].item}`,
    },
    pay: {
      description: "Pay the claim.",
      inputSchema: { type: "object" },
      handler() {
        if (holds("bank-fails")) throw new Error("The bank did not answer.");
        return "paid";
      },
    },
  },
};
