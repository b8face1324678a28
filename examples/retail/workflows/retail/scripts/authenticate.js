/**
 * The customer is the first user whom a lookup found and whose email, or name and zip code, the customer has typed.
 * Both come from the transcript, where the model can write neither a tool's answer nor the customer's words.
 * With no such user the state fails, which leads back to `identify`.
 */
import { defineCodeState } from "archmax-runtime/sandbox";

const LOOKUPS = ["find_user_id_by_email", "find_user_id_by_name_zip"];

/** Spaced so that `includes` finds whole words only: ann@example.com is not in jo.ann@example.com. */
const words = (text) =>
  ` ${text
    .toLowerCase()
    .match(/[\p{L}\p{N}]+(?:[._+@-]+[\p{L}\p{N}]+)*/gu)
    ?.join(" ")} `;

export default defineCodeState(async ({ variables, tools }) => {
  const serve = ({ user_id }) => tools.archmax_advance({ to: "serve", reason: `the customer is ${user_id}` });
  // A host can open a later turn at the entry again. The conversation still belongs to its first user.
  if (variables.customer) return serve(variables.customer);

  const { messages } = JSON.parse(await tools.archmax_get_history());
  const said = messages.filter(({ role }) => role === "user").map(({ text }) => words(text));
  const gave = (detail) => said.some((message) => message.includes(words(detail)));
  // A lookup that failed has answered with a sentence, and not with an id.
  const found = messages.filter(({ tool, text }) => LOOKUPS.includes(tool) && /^\S+$/.test(text));

  for (const user_id of new Set(found.map(({ text }) => text))) {
    const { email, name, address, orders } = JSON.parse(await tools.get_user_details({ user_id }));
    if (gave(email) || [name.first_name, name.last_name, address.zip].every(gave)) {
      await tools.archmax_set_variables({ variables: { customer: { user_id, orders } } });
      return serve({ user_id });
    }
  }
  throw new Error("no lookup has found a user from an email, or a name and zip code, that the customer gave");
});
