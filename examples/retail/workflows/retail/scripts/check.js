/**
 * The policy on changes, for two states. `check` holds the agent's `request` to it, and records the `action` with the
 * words that the customer is shown. `recheck` runs after the yes, and passes only if those words are still true.
 */
import { defineCodeState } from "archmax-runtime/sandbox";

const ADDRESS = ["address1", "address2", "city", "state", "country", "zip"];
const SWAP = ["order_id", "item_ids", "new_item_ids", "payment_method_id"];
const REASONS = ["no longer needed", "ordered by mistake"];
const EMAIL_FOLLOWS = "You will get an email about how to send the items back.";

/** For each tool: its arguments, the status that its order needs, and `review`, which objects or describes. */
const CHANGES = {
  cancel_pending_order: {
    fields: ["order_id", "reason"],
    status: "pending",
    review({ reason }, { order, user }) {
      need(REASONS.includes(reason), `the reason must be "${REASONS.join('" or "')}"`);
      return [`Cancel order ${order.order_id}.`, `Reason: ${reason}`, refundOf(payments(order).at(-1), user)];
    },
  },

  modify_pending_order_address: {
    fields: ["order_id", ...ADDRESS],
    status: "pending",
    review(input, { order }) {
      need(!order.address_modified, "an order's address can be changed only once");
      return [`Send order ${order.order_id} to this address.`, ...addressLines(input)];
    },
  },

  modify_pending_order_payment: {
    fields: ["order_id", "payment_method_id"],
    status: "pending",
    review({ payment_method_id }, { order, user }) {
      const [paid, ...later] = payments(order);
      need(later.length === 0, "an order's payment method can be changed only once");
      need(payment_method_id !== paid.payment_method_id, "the order is already paid with that method");
      const charge = settle(cents(paid.amount), payment_method_id, user);
      return [`Change how order ${order.order_id} is paid.`, charge, refundOf(paid, user)];
    },
  },

  modify_pending_order_items: {
    fields: SWAP,
    status: "pending",
    review: async (input, facts) => [
      `Change items in order ${input.order_id}.`,
      ...(await reviewSwap(input, facts)),
      "Are these all the items to change? Afterwards the order can be neither changed nor cancelled.",
    ],
  },

  return_delivered_order_items: {
    fields: ["order_id", "item_ids", "payment_method_id"],
    status: "delivered",
    review({ item_ids, payment_method_id }, { order, user }) {
      const items = itemsOf(order, item_ids);
      const original = payments(order)[0].payment_method_id;
      need(
        methodOf(user, payment_method_id).source === "gift_card" || payment_method_id === original,
        `the refund must go to ${original} or to one of the customer's gift cards`,
      );
      const refund = settle(-total(items), payment_method_id, user);
      return [`Return items of order ${order.order_id}.`, ...items.map(itemLine), refund, EMAIL_FOLLOWS];
    },
  },

  exchange_delivered_order_items: {
    fields: SWAP,
    status: "delivered",
    review: async (input, facts) => [
      `Exchange items of order ${input.order_id}.`,
      ...(await reviewSwap(input, facts)),
      EMAIL_FOLLOWS,
      "Are these all the items to exchange? An order can have only one exchange.",
    ],
  },

  modify_user_address: {
    fields: ["user_id", ...ADDRESS],
    review(input, { user }) {
      need(input.user_id === user.user_id, `this conversation is with ${user.user_id}, and about no other user`);
      return [`Make this the default address of ${user.user_id}.`, ...addressLines(input)];
    },
  },
};

class Objection extends Error {}

function need(condition, objection) {
  if (!condition) throw new Objection(objection);
}

const own = (object, key) => (typeof key === "string" && Object.hasOwn(object, key) ? object[key] : undefined);
const cents = (amount) => Math.round(amount * 100);
const dollars = (amount) => `$${(amount / 100).toFixed(2)}`;
const total = (items) => items.reduce((sum, { price }) => sum + cents(price), 0);
const payments = (order) => order.payment_history.filter(({ transaction_type }) => transaction_type === "payment");
const addressLines = (input) => ADDRESS.map((field) => `${field}: ${input[field]}`);

const itemLine = ({ name, item_id, options, price }) =>
  `${name} ${item_id} (${Object.values(options).join(", ")}), ${dollars(cents(price))}`;

function methodOf(user, id) {
  const method = own(user.payment_methods, id);
  need(method, `${id} is not one of the customer's payment methods`);
  return method;
}

/** Describes a charge, or the refund of a negative amount. */
function settle(amount, methodId, user) {
  const { source, balance } = methodOf(user, methodId);
  need(source !== "gift_card" || cents(balance) >= amount, `${methodId} does not cover ${dollars(amount)}`);
  return `${dollars(Math.abs(amount))} is ${amount < 0 ? "refunded" : "charged"} to ${methodId}.`;
}

function refundOf({ amount, payment_method_id }, user) {
  const atOnce = own(user.payment_methods, payment_method_id)?.source === "gift_card";
  return `${dollars(cents(amount))} is refunded to ${payment_method_id} ${atOnce ? "at once" : "in 5 to 7 business days"}.`;
}

/** An id may be listed as many times as the order holds that item. */
function itemsOf(order, ids) {
  const left = [...order.items];
  return ids.map((id) => {
    const index = left.findIndex(({ item_id }) => item_id === id);
    need(index >= 0, `item ${id} is listed more often than order ${order.order_id} holds it`);
    return left.splice(index, 1)[0];
  });
}

async function reviewSwap({ item_ids, new_item_ids, payment_method_id }, { order, user, tools }) {
  need(item_ids.length === new_item_ids.length, "new_item_ids must have one entry for each of item_ids");
  const items = itemsOf(order, item_ids);
  const replacements = [];
  for (const [index, { name, product_id, item_id }] of items.entries()) {
    const id = new_item_ids[index];
    const variant = own(JSON.parse(await tools.get_product_details({ product_id })).variants, id);
    need(variant, `${id} is not a variant of the product ${name}`);
    need(id !== item_id, `${id} can be replaced only by a different variant`);
    need(variant.available, `${id} is not available`);
    replacements.push({ name, ...variant });
  }
  return [
    ...items.map((item, index) => `${itemLine(item)} becomes ${itemLine(replacements[index])}`),
    settle(total(replacements) - total(items), payment_method_id, user),
  ];
}

/** The model's text is shown to the customer, so it may hold nothing that breaks a line or hides characters. */
const isLine = (value) => typeof value === "string" && value.length <= 200 && !/[\p{C}\p{Zl}\p{Zp}]/u.test(value);

/** The tool gets no argument that the customer was not shown. */
function checkArguments(input, fields) {
  need(Object.keys(input ?? {}).length === fields.length, `the input must have exactly ${fields.join(", ")}`);
  for (const field of fields) {
    const value = input[field];
    if (field.endsWith("_ids")) {
      need(Array.isArray(value) && value.length > 0 && value.every(isLine), `${field} must list one id or more`);
    } else {
      need(isLine(value), `${field} must be one line of text, of at most 200 characters`);
      need(value.trim() !== "" || field === "address2", `${field} must not be empty`);
    }
  }
}

/** The action with its description. Throws an `Objection` if the policy forbids it. */
async function review({ tool, input }, { user_id }, tools) {
  const change = own(CHANGES, tool);
  need(change, `request.tool must be one of ${Object.keys(CHANGES).join(", ")}`);
  checkArguments(input, change.fields);

  const user = JSON.parse(await tools.get_user_details({ user_id }));
  const facts = { user, tools };
  if (change.status) {
    const { order_id } = input;
    need(user.orders.includes(order_id), `${order_id} is not one of this customer's orders`);
    facts.order = JSON.parse(await tools.get_order_details({ order_id }));
    const { status } = facts.order;
    need(status === change.status, `the status of ${order_id} is "${status}", and this needs "${change.status}"`);
  }
  return { tool, input, shown: `${(await change.review(input, facts)).join("\n")}\n` };
}

export default defineCodeState(async ({ state, variables, tools }) => {
  try {
    if (state === "recheck") {
      const { shown } = await review(variables.action, variables.customer, tools);
      need(shown === variables.action.shown, "the details changed after the customer saw them, so ask again");
      return await tools.archmax_advance({ to: "apply", reason: "what the customer confirmed still holds" });
    }
    const action = await review(variables.request ?? {}, variables.customer, tools);
    await tools.write_file({ file_path: "scratchpad/change.txt", content: action.shown });
    await tools.archmax_set_variables({ variables: { action } });
    await tools.archmax_advance({ to: "confirm", reason: `the customer is asked to confirm this:\n${action.shown}` });
  } catch (error) {
    if (!(error instanceof Objection)) throw error;
    await tools.archmax_advance({ to: "serve", reason: `nothing was changed: ${error.message}` });
  }
});
