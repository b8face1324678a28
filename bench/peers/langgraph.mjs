// Plain LangGraph nodes on SQLite, which commits but does not sync.
import { Annotation, Command, END, interrupt, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { openSaver } from "./sqlite-saver.mjs";

/** Each step is committed before the next starts. */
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

/** The least graph that confirms a call: a model node, and a tool node that interrupts. It commits in the background. */
export function openDesk({ directory, propose, refund, conclude }) {
  const checkpointer = openSaver(directory);
  function model({ messages }) {
    const { type, content } = messages.at(-1);
    const answer =
      type === "tool" ? { content: conclude(content) } : { content: "", tool_calls: [{ id: "call", ...propose() }] };
    return { messages: [{ role: "assistant", ...answer }] };
  }
  function tool({ messages }) {
    const [call] = messages.at(-1).tool_calls;
    const content = interrupt(call) === "approve" ? refund(call.args) : "Refused.";
    return { messages: [{ role: "tool", tool_call_id: call.id, content }] };
  }
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("model", model)
    .addNode("tool", tool)
    .addEdge(START, "model")
    .addConditionalEdges("model", ({ messages }) => (messages.at(-1).tool_calls.length > 0 ? "tool" : END))
    .addEdge("tool", "model")
    .compile({ checkpointer });
  return {
    async ask(id) {
      const config = { configurable: { thread_id: id } };
      await graph.invoke({ messages: [{ role: "user", content: "Refund it." }] }, config);
      return async () => (await graph.invoke(new Command({ resume: "approve" }), config)).messages.at(-1).content;
    },
    close: () => checkpointer.db.close(),
  };
}
