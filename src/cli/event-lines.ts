// How an event reads, in the live flow and in a stored session's timeline.

import { shorten } from "../base/text.js";
import { SENDER } from "../session/deciders.js";
import type { EventBody } from "../session/events.js";
import { CONTROL_TOOLS } from "../spec/tool-names.js";
import type { Span } from "./terminal.js";

const DETAIL_CHARS = 160;

/** A text as one short line. */
export function brief(text = "", length = DETAIL_CHARS): string {
  return shorten(
    shorten(text, 4 * length)
      .replace(/\s+/g, " ")
      .trim(),
    length,
  );
}

/** Nothing for an event that is not worth a line, and for what the agent and the person say. */
export function lineOf(event: EventBody): Span[] | undefined {
  const why = (reason: string | undefined): Span => ["dim", reason ? `  ${brief(reason)}` : ""];
  switch (event.type) {
    case "state-enter":
      return [
        ["cyan", "● "],
        ["bold", event.state],
      ];
    case "advance":
      return [["dim", `  → ${event.to}`], why(event.reason)];
    case "decided":
      return [["green", `  → ${event.to}`], ` decided${event.by ? ` by ${event.by}` : ""}`, why(event.comment)];
    case "confirmation": {
      const { answer, tool, by, args, comment } = event;
      const who = by === undefined || by === SENDER ? "" : ` by ${by}`;
      const how = args ? `, with ${brief(JSON.stringify(args))}` : "";
      return [[answer === "approved" ? "green" : "yellow", `  ${tool} ${answer}`], who, how, why(comment)];
    }
    case "state-error-routed":
      return [["red", `  → ${event.to} on error`], why(event.reason)];
    case "workflow-reset":
      return [["yellow", `  ↺ reset to ${event.to}`], why(event.reason)];
    case "raised":
      return [["red", `  ✗ raised ${brief(event.code)}`], why(event.reason)];
    case "delivered":
      return [
        ["cyan", "● "],
        ["bold", event.state],
        ["dim", `  received ${event.trigger}`],
      ];
    case "code-start":
      return [["magenta", `  › code ${event.script}`]];
    case "code-output":
      return [["dim", "    │ "], event.line.replaceAll("\n", "\n    │ ")];
    case "grader-start":
      return [["magenta", "  › grader grading"]];
    case "code-result":
    case "grader-result":
      return event.status === "error" ? [["red", `    ✗ ${brief(event.reason, 1000)}`]] : undefined;
    case "hook-result":
      return [["magenta", `  › hook ${event.script}`], ` ${event.verdict}`, why(event.reason)];
    case "tool-called":
      if (CONTROL_TOOLS.has(event.tool)) return undefined;
      return [`${event.origin ? "    " : "  "}› ${event.tool}`, why(JSON.stringify(event.args))];
    case "tool-result":
      return event.status === "error" ? [["yellow", `    ! ${event.tool}`], why(event.text)] : undefined;
    case "tool-blocked":
      return [["red", `  ⊘ ${brief(event.tool)} blocked (${event.rule})`], why(event.reason)];
    case "variables-set":
      return [["dim", `  = ${brief(event.names.join(", "))}`]];
    case "summarised":
      return [["dim", `  summarised ${event.messages} messages`]];
    case "turn-deferred":
      return [["yellow", `  put aside until ${event.retryAt}`], why(event.cause)];
    case "firing-refused":
      return [["red", "  ✗ a queued firing was refused"], why(event.reason)];
    case "call-settled":
      return [
        ["green", `  ${event.tool} (${event.callId}) was ${event.done ? "done" : "not done"}`],
        event.by ? `, says ${event.by}` : "",
      ];
    case "forked":
      return [["dim", `  forked from ${event.from} at step ${event.at}`]];
    case "model-retry":
      return [["yellow", `  retrying ${event.model} in ${(event.delayMs / 1000).toFixed(1)} s`], why(event.reason)];
    case "model-fallback":
      return [["yellow", `  falling back to ${event.to}`], why(event.reason)];
    case "warning":
      return [["yellow", "warning: "], event.message];
    default:
      return undefined;
  }
}
