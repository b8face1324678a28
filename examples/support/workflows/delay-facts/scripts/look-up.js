/** Returns a delayed order's item and new date. Raises for an order that is not delayed. */
import { defineCodeState } from "archmax-runtime/sandbox";

export default defineCodeState(async ({ variables, tools }) => {
  const { id, item, status, due } = JSON.parse(await tools.get_order({ order_id: variables.order_id }));
  if (status !== "delayed") return tools.archmax_raise({ code: "not-delayed", reason: `${id} is ${status}` });
  await tools.archmax_set_variables({ variables: { item, due } });
});
