import { defineCodeState } from "archmax-runtime/sandbox";

export default defineCodeState(async ({ variables: { total = 249.5 }, tools }) => {
  const content = `{ "total": ${(total + 1000).toFixed(2)}, "order": 1234567890123456789 }`;
  await tools.write_file({ file_path: "scratchpad/invoice.json", content });
  await tools.archmax_set_variables({ variables: { total: total + 1000 } });
  await tools.archmax_advance({ to: "check", reason: "billed" });
});
