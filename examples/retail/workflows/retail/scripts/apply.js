/** Runs the action that the customer has just confirmed. Every way out leads to `serve`, so a yes is spent here. */
import { defineCodeState } from "archmax-runtime/sandbox";

export default defineCodeState(async ({ variables: { action }, tools }) => {
  // After a cancelled turn the next message runs the interrupted state again, and the yes is no longer the last word.
  const { trail } = JSON.parse(await tools.archmax_get_history());
  if (trail.at(-2).kind !== "human") {
    const reason = "the confirmed change was interrupted; look up whether it was made before requesting it again";
    return tools.archmax_advance({ to: "serve", reason });
  }

  const record = await tools[action.tool](action.input);
  await tools.archmax_advance({ to: "serve", reason: `${action.tool} is done, and the record is now ${record}` });
});
