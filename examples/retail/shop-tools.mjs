// The shop's back end, with the tool names and arguments of τ²-bench retail.
// It is naive on purpose: it never asks who is calling, or whether the policy allows the call.
import { calculate } from "./calculate.mjs";

const text = { type: "string" };
const texts = { type: "array", items: text };
const address = { address1: text, address2: text, city: text, state: text, country: text, zip: text };
const swap = { order_id: text, item_ids: texts, new_item_ids: texts, payment_method_id: text };

const write = (description, properties, handler) => ({
  description,
  inputSchema: { type: "object", properties, required: Object.keys(properties), additionalProperties: false },
  handler,
});
const read = (...definition) => ({ ...write(...definition), readOnly: true });

const round = (dollars) => Math.round(dollars * 100) / 100;
const total = (items) => round(items.reduce((sum, { price }) => sum + price, 0));
const same = (left, right) => left.toLowerCase() === right.toLowerCase();

function found(value, what) {
  if (value === undefined) throw new Error(`${what} not found.`);
  return value;
}

/** The tools over `db`, which is `{ users, orders, products }`. A write replaces a record, and never changes one. */
export function shopTools(db) {
  const get = (table, id) => found(Object.hasOwn(db[table], id) ? db[table][id] : undefined, id);
  const userIdWhere = (matches) => found(Object.values(db.users).find(matches), "User").user_id;
  const productOf = (itemId) =>
    found(
      Object.values(db.products).find(({ variants }) => Object.hasOwn(variants, itemId)),
      itemId,
    );
  const variant = (itemId) => productOf(itemId).variants[itemId];
  const priceDifference = (oldIds, newIds) => round(total(newIds.map(variant)) - total(oldIds.map(variant)));

  function update(table, id, change) {
    const record = structuredClone(get(table, id));
    change(record);
    db[table][id] = record;
    return record;
  }

  /** A negative amount is a refund. */
  function charge(order, payment_method_id, amount) {
    const transaction_type = amount > 0 ? "payment" : "refund";
    order.payment_history.push({ transaction_type, amount: Math.abs(amount), payment_method_id });
    update("users", order.user_id, ({ payment_methods }) => {
      const method = payment_methods[payment_method_id];
      if (method?.source === "gift_card") method.balance = round(method.balance - amount);
    });
  }

  function refundLastPayment(order) {
    const { payment_method_id, amount } = order.payment_history.findLast((row) => row.transaction_type === "payment");
    charge(order, payment_method_id, -amount);
    return amount;
  }

  return {
    find_user_id_by_email: read("Find a user's id by their email address.", { email: text }, ({ email }) =>
      userIdWhere((user) => same(user.email, email)),
    ),
    find_user_id_by_name_zip: read(
      "Find a user's id by their name and zip code.",
      { first_name: text, last_name: text, zip: text },
      ({ first_name, last_name, zip }) =>
        userIdWhere(
          ({ name, address }) =>
            same(name.first_name, first_name) && same(name.last_name, last_name) && address.zip === zip,
        ),
    ),
    get_user_details: read("A user's profile, payment methods and order ids.", { user_id: text }, ({ user_id }) =>
      get("users", user_id),
    ),
    get_order_details: read("An order. Its id starts with #.", { order_id: text }, ({ order_id }) =>
      get("orders", order_id),
    ),
    get_product_details: read("A product and all its variant items.", { product_id: text }, ({ product_id }) =>
      get("products", product_id),
    ),
    get_item_details: read("One variant item of a product.", { item_id: text }, ({ item_id }) => variant(item_id)),
    list_all_product_types: read("The id of every product, by name.", {}, () =>
      Object.fromEntries(Object.values(db.products).map(({ name, product_id }) => [name, product_id])),
    ),
    calculate: read("Work out a sum of numbers with + - * / and brackets.", { expression: text }, ({ expression }) =>
      round(calculate(expression)),
    ),
    transfer_to_human_agents: write("Hand the conversation to a person.", { summary: text }, () => "Transferred."),

    cancel_pending_order: write("Cancel an order.", { order_id: text, reason: text }, ({ order_id, reason }) =>
      update("orders", order_id, (order) => {
        refundLastPayment(order);
        Object.assign(order, { status: "cancelled", cancel_reason: reason });
      }),
    ),
    modify_pending_order_address: write(
      "Change where an order is sent.",
      { order_id: text, ...address },
      ({ order_id, ...address }) =>
        update("orders", order_id, (order) => Object.assign(order, { address, address_modified: true })),
    ),
    modify_pending_order_payment: write(
      "Change how an order is paid.",
      { order_id: text, payment_method_id: text },
      ({ order_id, payment_method_id }) =>
        update("orders", order_id, (order) => charge(order, payment_method_id, refundLastPayment(order))),
    ),
    modify_pending_order_items: write("Replace items in an order.", swap, (input) =>
      update("orders", input.order_id, (order) => {
        const kept = [...order.items];
        for (const id of input.item_ids) {
          const index = kept.findIndex(({ item_id }) => item_id === id);
          if (index >= 0) kept.splice(index, 1);
        }
        const added = input.new_item_ids.map((item_id) => {
          const { name, product_id, variants } = productOf(item_id);
          return { name, product_id, item_id, price: variants[item_id].price, options: variants[item_id].options };
        });
        const items = [...kept, ...added];
        charge(order, input.payment_method_id, round(total(items) - total(order.items)));
        Object.assign(order, { items, status: "pending (item modified)" });
      }),
    ),
    return_delivered_order_items: write(
      "Ask for items to be returned.",
      { order_id: text, item_ids: texts, payment_method_id: text },
      ({ order_id, item_ids, payment_method_id }) =>
        update("orders", order_id, (order) => {
          order.status = "return requested";
          order.return_items = item_ids;
          order.return_payment_method_id = payment_method_id;
        }),
    ),
    exchange_delivered_order_items: write("Ask for items to be exchanged.", swap, (input) =>
      update("orders", input.order_id, (order) => {
        order.status = "exchange requested";
        order.exchange_items = input.item_ids;
        order.exchange_new_items = input.new_item_ids;
        order.exchange_payment_method_id = input.payment_method_id;
        order.exchange_price_difference = priceDifference(input.item_ids, input.new_item_ids);
      }),
    ),
    modify_user_address: write(
      "Change a user's default address.",
      { user_id: text, ...address },
      ({ user_id, ...address }) => update("users", user_id, (user) => Object.assign(user, { address })),
    ),
  };
}
