import { defineCodeState } from "archmax-runtime/sandbox";

export default defineCodeState(async ({ variables: { employee, amount, attachment }, tools }) => {
  console.log(`recording ${amount} for ${employee}`);
  await tools.write_file({ file_path: "scratchpad/claim.json", content: JSON.stringify({ employee, amount }) });
  await tools.archmax_advance({ to: "review", reason: "recorded", evidence: [attachment] });
});
