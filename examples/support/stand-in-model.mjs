// A scripted model, so that the example runs with no endpoint: one fixed rule for each state.
// It gets the refund and the notices wrong the first time, to show the check and the grader at work.

const call = (name, args) => ({ name, args });
const advance = (to, reason) => call("archmax_advance", { to, reason });
const set = (variables) => call("archmax_set_variables", { variables });

/** What a rule may go by: the person's words, the last message, and a tool's latest JSON answer. */
function read(messages) {
  return {
    words: messages.flatMap(({ role, text }) => (role === "user" && !text.startsWith("<") ? [text] : [])),
    last: messages.at(-1),
    answerOf(name) {
      const line = messages.findLast(({ tool }) => tool === name)?.text.split("\n")[0];
      return /^(\{|\[[[{\]])/.test(line) ? JSON.parse(line) : undefined;
    },
  };
}

const listOrders = { calls: [call("list_orders", { customer: "${{customer}}" })] };

const rules = {
  triage({ words }) {
    const refund = /refund|money back/i.test(words.at(-1));
    const title = set({ title: refund ? "Refund request" : "Order question" });
    return {
      calls: [
        title,
        refund ? advance("refund-request", "wants a refund") : advance("order-status", "asks about an order"),
      ],
    };
  },

  "order-status"({ last, answerOf }) {
    if (last.tool !== "list_orders") return listOrders;
    return {
      text: answerOf("list_orders")
        .map(({ id, item, status }) => `${id} (${item}) is ${status}.`)
        .join(" "),
    };
  },

  "refund-request"({ words, last, answerOf }) {
    const order_id = words
      .join(" ")
      .match(/ORD-\d+/g)
      ?.at(-1);
    if (!order_id) {
      return {
        text: "I am sorry to hear that. Which order was it?",
        calls: [call("archmax_wait", { reason: "the order number" })],
      };
    }
    const orders = answerOf("list_orders");
    if (!orders) return listOrders;
    const { goods = 0, shipping = 0 } = orders.find(({ id }) => id === order_id) ?? {};
    const amount = last.text.includes("shipping is not refunded") ? goods : goods + shipping;
    return {
      calls: [set({ refund: { order_id, amount, reason: words[0] } }), advance("check-refund", `proposes ${amount}`)],
    };
  },

  help({ words, last, answerOf, purpose }) {
    if (purpose === "reply") return { text: "Thank you. A colleague has to approve it, and I will tell you here." };
    if (last.tool === "issue_refund" || last.text.includes("[decision]")) {
      const { amount, receipt } = answerOf("issue_refund") ?? {};
      return {
        text: receipt ? `Good news: we have paid €${amount}. Your receipt is ${receipt}.` : "That refund was not paid.",
      };
    }
    const [previous = "", latest = ""] = ["", ...words].slice(-2);
    const order_id = /ORD-\d+/i.exec(latest)?.[0].toUpperCase();
    const refund = /refund|money back/i;
    if (!refund.test(latest) && !(order_id && refund.test(previous))) return rules["order-status"]({ last, answerOf });
    if (!order_id) return { text: "I am sorry to hear that. Which order was it?" };
    if (last.tool !== "list_orders") return listOrders;
    const { goods = 0 } = answerOf("list_orders").find(({ id }) => id === order_id) ?? {};
    return { calls: [call("issue_refund", { order_id, amount: goods })] };
  },

  "draft-notices"({ last, answerOf }) {
    const facts = answerOf("archmax_run");
    if (last.text.startsWith("Error"))
      return { calls: [call("archmax_raise", { code: "no-facts", reason: last.text })] };
    if (!facts) return { calls: [call("archmax_run", { file_path: "skills/delay-notices/scripts/gather.js" })] };
    const dated = last.text.includes("[grader]");
    const notices = facts.map(({ order_id, item, due }) => ({
      order_id,
      text: `We are sorry that your order (${item}) is late.${dated ? ` It is now due on ${due}.` : ""}`,
    }));
    return { calls: [set({ notices }), advance("review-notices", `${notices.length} notices drafted`)] };
  },

  "review-notices"({ answerOf }) {
    const notices = answerOf("archmax_get_variables")?.value;
    if (!notices) return { calls: [call("archmax_get_variables", { name: "notices" })] };
    const dated = notices.every(({ text }) => /\d{4}-\d\d-\d\d/.test(text));
    return {
      calls: [
        dated ? advance("file-notices", "all are right") : advance("draft-notices", "give each order's new date"),
      ],
    };
  },

  "refund-review": () => ({ text: "Thank you. Your refund is with a colleague for approval." }),
  "refund-paid": ({ last }) => ({
    text: `Good news: we have ${last.text.match(/paid \d.*?RF-\w+/)?.[0] ?? "paid it"}.`,
  }),
  "refund-declined": () => ({ text: "I am sorry, but the refund was declined." }),
  "unknown-customer": () => ({
    text: "I know no orders under this address. Please write from the one that you ordered with.",
  }),
  escalation: () => ({ text: "I could not settle this here. Please write to help@example.com." }),
};

export const standInModel = {
  id: "stand-in",
  async answer({ asker, messages }, { onText }) {
    const { text = "", calls = [] } = rules[asker.state]({ ...read(messages), purpose: asker.purpose });
    for (const word of text.match(/\S+\s*/g) ?? []) onText?.(word);
    return { text, calls };
  },
};
