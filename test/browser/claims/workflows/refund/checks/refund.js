import { defineCheck, ok, veto } from "archmax-runtime/sandbox";

export default defineCheck(({ input: { order, amount } }) =>
  amount > 500 ? veto("That is more than was paid.") : ok(`Refund ${amount} euros on order ${order}.`),
);
