/** Lets a message through only if its sender has ordered from the shop. */
import { defineCodeState } from "archmax-runtime/sandbox";

export default defineCodeState(async ({ variables: { customer }, tools }) => {
  const orders = JSON.parse(await tools.list_orders({ customer }));
  await tools.archmax_advance(
    orders.length > 0
      ? { to: "triage", reason: `${customer} is a customer` }
      : { to: "unknown-customer", reason: `${customer} has no orders` },
  );
});
