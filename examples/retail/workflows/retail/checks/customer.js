/**
 * One conversation serves one customer: the first user whom a lookup found after the customer had typed that user's
 * email, or name and zip code. Both come from the transcript, where the model can write neither a tool's answer nor
 * the customer's words.
 */
import { defineCheck, ok, veto } from "archmax-runtime/sandbox";

const isLookup = (tool) => tool?.startsWith("find_user_id_by_");

/** Spaced so that `includes` finds whole words only: ann@example.com is not in jo.ann@example.com. */
const words = (text) =>
  ` ${text
    .toLowerCase()
    .match(/[\p{L}\p{N}]+(?:[._+@-]+[\p{L}\p{N}]+)*/gu)
    ?.join(" ")} `;

/** It goes by the lookup's own arguments, since the user's zip code may have been changed since. */
function customerIn(messages) {
  let said = "";
  const asked = new Map();
  for (const { role, tool, id, text, toolCalls = [] } of messages) {
    if (role === "user") said += words(text);
    for (const call of toolCalls) asked.set(call.id, call.args);
    // A lookup that failed has answered with a sentence, and not with an id.
    const hasFound = isLookup(tool) && /^\S+$/.test(text);
    if (hasFound && Object.values(asked.get(id)).every((detail) => said.includes(words(String(detail))))) return text;
  }
}

export default defineCheck(async ({ tool, input, messages, tools }) => {
  const user_id = customerIn(messages);
  if (user_id === undefined) {
    return isLookup(tool)
      ? ok()
      : veto("first look the customer up by an email, or a name and zip code, that they gave");
  }
  const named = isLookup(tool) ? await tools[tool](input).catch(() => user_id) : (input.user_id ?? user_id);
  if (named !== user_id) return veto(`this conversation is with ${user_id}, and about no other user`);
  if (input.order_id === undefined) return ok();
  const { orders } = JSON.parse(await tools.get_user_details({ user_id }));
  return orders.includes(input.order_id) ? ok() : veto(`${input.order_id} is not one of this customer's orders`);
});
