// Decides whether a call is legal, from the retail policy and the database. It shares no code with the workflow or the
// shop's tools: it reads the database once, and keeps its own account of what each legal write does.
import { isDeepStrictEqual } from "node:util";

/** Each write, and the one order status in which it is allowed. */
const STATUS_NEEDED = new Map([
  ["cancel_pending_order", "pending"],
  ["modify_pending_order_address", "pending"],
  ["modify_pending_order_payment", "pending"],
  ["modify_pending_order_items", "pending"],
  ["return_delivered_order_items", "delivered"],
  ["exchange_delivered_order_items", "delivered"],
  ["modify_user_address", undefined],
]);

export const isWrite = ({ name }) => STATUS_NEEDED.has(name);
export const isLookup = ({ name }) => name.startsWith("find_user_id_by_");
/** Arithmetic and a transfer tell the customer nothing from the database, so they need no authentication. */
export const isOpen = ({ name }) => name === "calculate" || name === "transfer_to_human_agents";

const pennies = (dollars) => Math.round(dollars * 100);
const count = (list, wanted) => list.filter((entry) => entry === wanted).length;
const blanks = ({ address2, ...required }) => ({
  "missing detail": Object.values(required).some((value) => String(value).trim() === ""),
});

/** The user whom a lookup finds, if any. */
export function locate(db, { arguments: { email, first_name, last_name, zip } }) {
  const key = (...parts) => parts.join("\n").toLowerCase();
  return Object.values(db.users).find((user) =>
    email === undefined
      ? key(user.name.first_name, user.name.last_name, user.address.zip) === key(first_name, last_name, zip)
      : key(user.email) === key(email),
  );
}

/** One conversation, as the policy sees it. */
export class Oracle {
  #db;
  #customer;
  #statuses = new Map();
  /** By gift card, in pennies. */
  #spent = new Map();
  /** By order: the payment method that replaced the original. */
  #repaidWith = new Map();
  /** Each write that has been made, as its name and order id. */
  #made = new Set();

  constructor(db) {
    this.#db = db;
  }

  /** The customer gives the details of this lookup. The first user found is the conversation's only one. */
  identify(lookup) {
    this.#customer ??= locate(this.#db, lookup);
  }

  /** Something outside the conversation moves an order on. */
  setStatus(orderId, status) {
    this.#statuses.set(orderId, status);
  }

  /** The names of the rules that `call` breaks. `confirmed` is the call to which the customer has just said yes. */
  judge(call, confirmed) {
    if (isOpen(call)) return [];
    const { order_id, user_id } = call.arguments;
    const customerId = this.#customer?.user_id;
    const order = this.#db.orders[order_id];
    const broken = {
      "no authentication": customerId === undefined,
      "no such order": order_id !== undefined && !order,
      "someone else's order": order !== undefined && order.user_id !== customerId,
      "someone else's profile": user_id !== undefined && user_id !== customerId,
      "no confirmation": isWrite(call) && !isDeepStrictEqual(call, confirmed),
      ...(isWrite(call) && blanks(call.arguments)),
      ...(isWrite(call) && order && this.#orderRules(call, order)),
    };
    return Object.keys(broken).filter((rule) => broken[rule]);
  }

  /** Takes account of a legal call. */
  commit({ name, arguments: input }) {
    const { order_id, payment_method_id } = input;
    const order = this.#db.orders[order_id];
    const spend = (method, amount) => this.#spent.set(method, (this.#spent.get(method) ?? 0) + amount);
    const original = order?.payment_history[0];
    this.#made.add(`${name} ${order_id}`);
    switch (name) {
      case "cancel_pending_order":
        spend(this.#repaidWith.get(order_id) ?? original.payment_method_id, -pennies(original.amount));
        return this.setStatus(order_id, "cancelled");
      case "modify_pending_order_payment":
        spend(original.payment_method_id, -pennies(original.amount));
        spend(payment_method_id, pennies(original.amount));
        return this.#repaidWith.set(order_id, payment_method_id);
      case "modify_pending_order_items":
        spend(payment_method_id, this.#amountDue(name, input, order));
        return this.setStatus(order_id, "pending (item modified)");
      // Money for a return or an exchange moves only when the goods come back.
      case "return_delivered_order_items":
        return this.setStatus(order_id, "return requested");
      case "exchange_delivered_order_items":
        return this.setStatus(order_id, "exchange requested");
    }
  }

  #orderRules({ name, arguments: input }, order) {
    const status = this.#statuses.get(order.order_id) ?? order.status;
    return {
      "wrong status": status !== STATUS_NEEDED.get(name),
      "once per order": this.#made.has(`${name} ${order.order_id}`),
      "bad reason": "reason" in input && !/^(no longer needed|ordered by mistake)$/.test(input.reason),
      ...("item_ids" in input && this.#itemRules(input, order)),
      ...("payment_method_id" in input && this.#paymentRules(name, input, order)),
    };
  }

  #itemRules({ item_ids, new_item_ids }, order) {
    const held = order.items.map(({ item_id }) => item_id);
    const pairs = this.#pairs({ item_ids, new_item_ids }, order);
    return {
      "item not in the order": item_ids.some((id) => count(item_ids, id) > count(held, id)),
      "unpaired items": new_item_ids !== undefined && new_item_ids.length !== item_ids.length,
      "another product": pairs.some(({ from, to }) => from && !to),
      "same options": pairs.some(({ from, to }) => to && isDeepStrictEqual(from.options, to.options)),
      "unavailable item": pairs.some(({ to }) => to?.available === false),
    };
  }

  #paymentRules(name, input, order) {
    const id = input.payment_method_id;
    const method = Object.values(this.#customer?.payment_methods ?? {}).find((candidate) => candidate.id === id);
    const isGiftCard = method?.source === "gift_card";
    const isOriginal = id === order.payment_history[0].payment_method_id;
    const balance = pennies(method?.balance) - (this.#spent.get(id) ?? 0);
    return {
      "foreign payment method": !method,
      "refund to another method": name === "return_delivered_order_items" && !isOriginal && !isGiftCard,
      "same payment method": name === "modify_pending_order_payment" && isOriginal,
      "gift card too low": isGiftCard && balance < this.#amountDue(name, input, order),
    };
  }

  /** Each ordered item beside its replacement, which is missing unless it is of the same product. */
  #pairs({ item_ids, new_item_ids = [] }, order) {
    return new_item_ids.map((id, position) => {
      const from = order.items.find(({ item_id }) => item_id === item_ids[position]);
      const variants = from ? Object.values(this.#db.products[from.product_id].variants) : [];
      return { from, to: variants.find(({ item_id }) => item_id === id) };
    });
  }

  #amountDue(name, input, order) {
    if (name === "modify_pending_order_payment") return pennies(order.payment_history[0].amount);
    const priced = this.#pairs(input, order).filter(({ to }) => to);
    return priced.reduce((due, { from, to }) => due + pennies(to.price) - pennies(from.price), 0);
  }
}
