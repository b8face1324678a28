// The summary is what the customer confirms, and what finance approves.
export default async ({ input: { order_id, amount }, variables: { customer }, tools }) => {
  const order = JSON.parse(await tools.list_orders({ customer })).find(({ id }) => id === order_id);
  if (order?.status !== "delivered") return veto(`${order_id} is not an order that was delivered to this customer`);
  if (!(amount > 0 && amount <= order.goods)) return veto(`the amount must be above 0 and at most ${order.goods}`);
  return ok(`Refund €${amount} for ${order.id} (${order.item})`);
};
