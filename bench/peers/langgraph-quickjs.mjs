// The LangGraph loop, each node making its host call from a fresh QuickJS session.
import { tool } from "@langchain/core/tools";
import { DEFAULT_EXECUTION_TIMEOUT, ReplSession } from "@langchain/quickjs";
import { openLoop as openPlainLoop } from "./langgraph.mjs";

export function openLoop({ hasMore, ...options }) {
  const tools = [tool(hasMore, { name: "has_more", description: "Say whether to go on.", schema: { type: "object" } })];
  async function runScript() {
    const session = new ReplSession("state", { tools });
    const { ok, value, error } = await session.eval("await tools.hasMore({})", DEFAULT_EXECUTION_TIMEOUT);
    session.dispose();
    if (!ok) throw new Error(error.message);
    return value;
  }
  return openPlainLoop({ ...options, hasMore: runScript });
}
