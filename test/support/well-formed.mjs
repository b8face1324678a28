/** Why a provider would refuse a model request's messages, if it would. */
export function malformation({ messages }) {
  if (messages[0]?.role !== "user") return "the user does not speak first";
  if (messages.at(-1).role === "assistant") return "the assistant speaks last";
  const seen = new Set();
  let owed = [];
  for (const [position, message] of messages.entries()) {
    if (message.role === "tool") {
      if (owed.shift() !== message.id) return `message ${position} answers no call, or answers out of order`;
      continue;
    }
    if (owed.length > 0) return `the call ${owed[0]} has no answer`;
    if (message.role === "user" && messages[position - 1]?.role === "tool")
      return `message ${position} follows a tool's`;
    owed = (message.calls ?? []).map(({ id }) => id);
    if (owed.length === 0 && message.text.trim() === "") return `message ${position} is empty`;
    for (const id of owed) {
      if (seen.has(id)) return `the call id ${id} is used twice`;
      seen.add(id);
    }
  }
  return owed.length > 0 ? `the call ${owed[0]} has no answer` : undefined;
}
