import { readFileSync } from "node:fs";
import { standInModel } from "./stand-in-model.mjs";

const orders = JSON.parse(readFileSync(new URL("orders.json", import.meta.url), "utf8"));

/** A JSON Schema in which every property is required. */
const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

// The tools do as they are asked. Who may call them, and with what, is for the workflow to say.
export default {
  modelFactory: (_role, env, id) => (id || env.ARCHMAX_MODEL || env.ARCHMAX_API_BASE_URL ? undefined : standInModel),
  tools: {
    list_orders: {
      description: "List a customer's orders.",
      inputSchema: object({ customer: { type: "string" } }),
      readOnly: true,
      handler: ({ customer }) => orders.filter((order) => order.customer === customer),
    },
    get_order: {
      description: "Look up one order.",
      inputSchema: object({ order_id: { type: "string" } }),
      readOnly: true,
      handler({ order_id }) {
        const order = orders.find(({ id }) => id === order_id);
        if (!order) throw new Error(`There is no order ${order_id}.`);
        return order;
      },
    },
    issue_refund: {
      description: "Pay a refund back to the customer.",
      inputSchema: object({ order_id: { type: "string" }, amount: { type: "number" } }),
      handler: ({ order_id, amount }, { idempotencyKey }) => ({
        order_id,
        amount,
        receipt: `RF-${idempotencyKey.slice(0, 6)}`,
      }),
    },
  },
};
