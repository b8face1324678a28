/**
 * The refund policy: the order is the customer's own and has been delivered, and at most its goods are refunded.
 * A refund that breaks it goes back to the agent twice. The third time the state fails, and the case is escalated.
 */
import { defineCodeState } from "archmax-runtime/sandbox";

function objection({ order_id, amount }, order) {
  if (!order) return `${order_id} is not one of this customer's orders`;
  if (order.status !== "delivered") return `${order_id} is ${order.status}, and only a delivered order is refunded`;
  if (typeof amount !== "number" || amount <= 0) return "the amount must be a number above zero";
  if (amount > order.goods) return `shipping is not refunded, so the amount is at most ${order.goods}`;
}

export default defineCodeState(async ({ variables: { customer, refund }, tools }) => {
  const orders = JSON.parse(await tools.list_orders({ customer }));
  const order = orders.find(({ id }) => id === refund.order_id);
  const reason = objection(refund, order);

  if (reason) {
    const { trail } = JSON.parse(await tools.archmax_get_history());
    const thisRequest = trail.slice(trail.findLastIndex(({ to }) => to === "triage"));
    const sentBack = thisRequest.filter(({ kind, to }) => kind === "code" && to === "refund-request");
    if (sentBack.length >= 2) throw new Error(reason);
    return tools.archmax_advance({ to: "refund-request", reason });
  }

  const checked_refund = { order_id: order.id, amount: refund.amount };
  const content = JSON.stringify({ ...checked_refund, item: order.item, customer, reason: refund.reason }, null, 2);
  await tools.write_file({ file_path: "scratchpad/refund.json", content });
  await tools.archmax_set_variables({ variables: { checked_refund } });
  await tools.archmax_advance({ to: "refund-review", reason: `${refund.amount} for ${order.id} is within the policy` });
});
