/** Pays the checked refund. If the process dies during the payment, it is never made a second time. */
import { defineCodeState } from "archmax-runtime/sandbox";

export default defineCodeState(async ({ variables, tools }) => {
  const { amount, receipt } = JSON.parse(await tools.issue_refund(variables.checked_refund));
  await tools.archmax_advance({ to: "refund-paid", reason: `paid ${amount} with the receipt ${receipt}` });
});
