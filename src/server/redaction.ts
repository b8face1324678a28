// What anyone but an admin is shown of a session: its conversation and progress, and nothing of how graders and
// scripts do their work.
import type { EventBody } from "../session/events.js";
import type { HistoryMessage } from "../session/history.js";
import type { Machine } from "../spec/machine.js";
import { INTERPRETER_TOOLS } from "../spec/tool-names.js";

/** Their results can be the text of a skill's script. */
const FILE_READERS: ReadonlySet<string | undefined> = new Set(["read_file", "grep", ...INTERPRETER_TOOLS]);
const WITHHELD = "(Only an admin is shown this result.)";

/** A state that the machine no longer has may have been a grader, and is treated as one. */
export function redactEvent<Event extends EventBody>(event: Event, machine: Machine | undefined): Event | undefined {
  const body: EventBody = event;
  const type = "state" in body ? machine?.states.get(body.state)?.type : undefined;
  switch (body.type) {
    case "code-output":
    case "warning":
      return undefined;
    case "agent-text-delta":
      return type === "agent" || type === "human" ? event : undefined;
    case "tool-called":
    case "tool-blocked":
    case "tool-result":
      if (type !== "agent" || body.origin) return undefined;
      return body.type === "tool-result" && FILE_READERS.has(body.tool) ? { ...event, text: WITHHELD } : event;
    default:
      return event;
  }
}

export function redactMessage(message: HistoryMessage): HistoryMessage {
  return FILE_READERS.has(message.tool) ? { ...message, text: WITHHELD } : message;
}
