import { defineHook, ok } from "archmax-runtime/sandbox";

export default defineHook(async ({ tools }) => {
  await tools.pay({});
  return ok();
});
