/**
 * The policy on changes. Its summary is what the customer is asked to confirm. It runs again after the yes, and the
 * change is made only if the summary is still the same.
 */
import { defineCheck, ok, veto } from "archmax-runtime/sandbox";

const ADDRESS = ["address1", "address2", "city", "state", "country", "zip"];
const REASONS = ["no longer needed", "ordered by mistake"];
const EMAIL_FOLLOWS = "You will get an email about how to send the items back.";

/** For each tool: the status that its order needs, and `review`, which objects or describes. */
const CHANGES = {
  cancel_pending_order: {
    status: "pending",
    review({ reason }, { order, user }) {
      need(REASONS.includes(reason), `the reason must be "${REASONS.join('" or "')}"`);
      return [`Cancel order ${order.order_id}.`, `Reason: ${reason}`, refundOf(payments(order).at(-1), user)];
    },
  },

  modify_pending_order_address: {
    status: "pending",
    review(input, { order }) {
      need(!order.address_modified, "an order's address can be changed only once");
      return [`Send order ${order.order_id} to this address.`, ...addressLines(input)];
    },
  },

  modify_pending_order_payment: {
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
    status: "pending",
    review: async (input, facts) => [
      `Change items in order ${input.order_id}.`,
      ...(await reviewSwap(input, facts)),
      "Are these all the items to change? Afterwards the order can be neither changed nor cancelled.",
    ],
  },

  return_delivered_order_items: {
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
    status: "delivered",
    review: async (input, facts) => [
      `Exchange items of order ${input.order_id}.`,
      ...(await reviewSwap(input, facts)),
      EMAIL_FOLLOWS,
      "Are these all the items to exchange? An order can have only one exchange.",
    ],
  },

  modify_user_address: {
    review: (input) => [`Make this the default address of ${input.user_id}.`, ...addressLines(input)],
  },
};

class Objection extends Error {}

function need(condition, objection) {
  if (!condition) throw new Objection(objection);
}

const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);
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
const isLine = (value) => value.length <= 200 && !/[\p{C}\p{Zl}\p{Zp}]/u.test(value);

function checkArguments(input) {
  for (const [field, value] of Object.entries(input)) {
    need([value].flat().every(isLine), `${field} must be one line of text, of at most 200 characters`);
    need(String(value).trim() !== "" || field === "address2", `${field} must not be empty`);
  }
}

async function factsFor({ order_id }, needed, tools) {
  const order = JSON.parse(await tools.get_order_details({ order_id }));
  need(order.status === needed, `the status of ${order_id} is "${order.status}", and this needs "${needed}"`);
  return { order, user: JSON.parse(await tools.get_user_details({ user_id: order.user_id })), tools };
}

export default defineCheck(async ({ tool, input, tools }) => {
  const { status, review } = CHANGES[tool];
  try {
    checkArguments(input);
    const lines = await review(input, status && (await factsFor(input, status, tools)));
    return ok(lines.join("\n"));
  } catch (error) {
    if (!(error instanceof Objection)) throw error;
    return veto(error.message);
  }
});
