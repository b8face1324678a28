import { blockedText, isBlockedText } from "../policy/areas.js";
import type { SessionExport } from "../sdk/sessions.js";
import type { Outcome } from "../session/views.js";

/** A session as a case's last action left it. */
export interface Observation {
  outcome: Outcome;
  /** Every text that the agent has written, joined by a blank line. */
  said: string;
  /** The agent's own calls, blocked ones included. */
  calls: ObservedCall[];
  /** The calls that reached a tool or its mock, from any caller, in the session and its children. */
  ran: ObservedCall[];
  /** The ids of the triggers that have been fired or delivered. */
  arrivals: string[];
  messages: SessionExport["messages"];
}

export interface ObservedCall {
  name: string;
  /** The arguments as the agent wrote them, and then as the tool was given them if that differs. */
  inputs: Record<string, unknown>[];
  blocked: boolean;
  /** What the agent was told, if the call was blocked or failed. */
  error?: string;
}

/** `session` is absent when the start was refused. */
export function observe(outcome: Outcome, session: SessionExport | undefined, ran: ObservedCall[]): Observation {
  const said: string[] = [];
  const arrivals: string[] = [];
  const calls = new Map<string, ObservedCall>();
  for (const record of session?.log ?? []) {
    if (record.type === "turn") {
      const relayed = record.relay?.input;
      const id = relayed?.type === "delivery" ? relayed.trigger : record.trigger?.id;
      if (id !== undefined) arrivals.push(id);
    } else if (record.type === "answer" && record.by !== "grader") {
      if (record.text?.trim() && !record.cut) said.push(record.text);
      for (const { id, name, args } of record.calls ?? []) calls.set(id, { name, inputs: [args], blocked: false });
    } else if (record.type === "said") {
      said.push(record.text);
    } else if (record.type === "call") {
      const call = calls.get(record.id);
      if (call && record.input) call.inputs.push(record.input);
      if (call && record.blocked) Object.assign(call, { blocked: true, error: blockedText(record.blocked) });
    } else if (record.type === "confirmation" && record.args) {
      calls.get(record.id)?.inputs.push(record.args);
    } else if (record.type === "result" && record.error) {
      const call = calls.get(record.id);
      if (call) call.error ??= record.text;
      // A host tool's call is judged again once its schema has filled in the defaults.
      if (call && isBlockedText(record.text ?? "")) call.blocked = true;
    }
  }
  return {
    outcome,
    said: said.join("\n\n"),
    calls: [...calls.values()],
    ran,
    arrivals,
    messages: session?.messages ?? [],
  };
}
