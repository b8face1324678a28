// A loop of plain LangGraph nodes on SQLite. Each step is committed before the next starts, though not synced.
import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { openSaver } from "./sqlite-saver.mjs";

export function openLoop({ directory, hasMore, maxSteps }) {
  const checkpointer = openSaver(directory);
  const node = async () => ({ more: await hasMore() });
  const graph = new StateGraph(Annotation.Root({ more: Annotation() }))
    .addNode("step", node)
    .addNode("last", node)
    .addEdge(START, "step")
    .addConditionalEdges("step", ({ more }) => (more === "yes" ? "step" : "last"))
    .addEdge("last", END)
    .compile({ checkpointer });
  return {
    run: (id) =>
      graph.invoke({ more: "yes" }, { configurable: { thread_id: id }, recursionLimit: maxSteps, durability: "sync" }),
    close: () => checkpointer.db.close(),
  };
}
