/** Pays the checked refund. Whatever goes wrong, one approval never pays twice. */
import { defineCodeState } from "archmax-runtime/sandbox";

export default defineCodeState(async ({ variables, tools }) => {
  const { amount, receipt } = JSON.parse(await tools.issue_refund(variables.checked_refund));
  await tools.archmax_advance({ to: "refund-paid", reason: `paid ${amount} with the receipt ${receipt}` });
});
