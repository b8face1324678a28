/** Writes the approved notices to one file, which the session returns. */
import { defineCodeState } from "archmax-runtime/sandbox";

export default defineCodeState(async ({ variables, tools }) => {
  const report = "scratchpad/notices.md";
  const content = variables.notices.map(({ order_id, text }) => `## ${order_id}\n\n${text}\n`).join("\n");
  await tools.write_file({ file_path: report, content });
  await tools.archmax_set_variables({ variables: { report } });
});
