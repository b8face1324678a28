// Reads from a session's timeline what was asked in it, how each request ended, and what came of that.
import type { PendingDecision, SessionView } from "../../src/server/index.js";
import { CONTROL_TOOLS } from "../../src/spec/tool-names.js";
import type { LineEvent, Row } from "../timeline/rows.js";

/** A call that is blocked by one of these has had its answer, and nothing has gone wrong. */
const ANSWERS = ["confirm.declined", "confirm.expired", "confirm.withdrawn"];

export interface Asked {
  pending: PendingDecision;
  /** Absent while it waits. */
  ending?: LineEvent & { ts: number };
  /** Why the last input that was stored for it, and then refused, was refused. */
  refusal?: string;
  /** What the session did next, up to the next request or the next thing that a person said. */
  sequel: Row[];
}

export interface Result {
  /** How the work that followed ended. Absent while it goes on. */
  end?: LineEvent & { type: "turn-end" | "parked" };
  /** What is down, while the work waits for it. */
  outage?: string;
  /** What went wrong on the way, each as a sentence. */
  faults: string[];
}

/** Oldest first, those on a child's behalf included. */
export function requestsIn(rows: readonly Row[]): Asked[] {
  const requests: Asked[] = [];
  let open: Asked | undefined;
  for (const row of rows) {
    const event = row.kind === "line" ? row.event : undefined;
    if (row.kind === "message" && row.from === "person" && open && resultOf(open.sequel).end) open = undefined;
    if (open && !open.ending && event && endsRequest(event, open.pending)) open.ending = { ...event, ts: row.ts };
    if (open && event?.type === "firing-refused") open.refusal = event.reason;
    if (open?.ending || open?.pending.child) open.sequel.push(row);
    if (event?.type !== "parked" || event.pending.channel !== "decision") continue;
    open = { pending: event.pending, sequel: [] };
    if (requests.at(-1)?.pending.seq === event.pending.seq) requests.pop();
    requests.push(open);
  }
  return requests;
}

function endsRequest(event: LineEvent, { approvals }: PendingDecision): boolean {
  if (event.type === "turn-end") return event.kind !== "parked";
  if (event.type !== "confirmation") return event.type === "decided" || event.type === "advance";
  // One approval of several leaves the request standing. Other arguments make it another request.
  return (
    event.answer !== "approved" ||
    event.args !== undefined ||
    (approvals?.by.length ?? 0) + 1 >= (approvals?.needed ?? 1)
  );
}

/**
 * A call that failed and was then made again with success is no fault. An approver is not shown a script's calls, and so
 * learns from `unsettled` of one that failed.
 */
export function resultOf(sequel: readonly Row[], unsettled: SessionView["unsettled"] = []): Result {
  const faults = new Map<string, string>();
  let end: Result["end"];
  let outage: string | undefined;
  for (const row of sequel) {
    outage = row.kind === "line" && row.event.type === "turn-deferred" ? row.event.cause : undefined;
    if (row.kind !== "line" || outage) end = undefined;
    if (row.kind === "call" && !CONTROL_TOOLS.has(row.call.tool)) {
      const { call, result } = row;
      if (call.type === "tool-blocked" && ANSWERS.includes(call.rule)) continue;
      if (call.type === "tool-blocked") faults.set(call.tool, `${call.tool} was blocked. ${call.reason}`);
      else if (result?.status === "error") faults.set(call.tool, `${call.tool} failed. ${result.text ?? ""}`);
      else if (result) faults.delete(call.tool);
    } else if (row.kind === "child" && row.status === "error") {
      faults.set(row.sessionId, `The sub-workflow ${row.workflow} failed.`);
    } else if (row.kind === "line") {
      const { event } = row;
      if (event.type === "state-error-routed") faults.set(event.state, `${event.state} failed. ${event.reason ?? ""}`);
      if ((event.type === "turn-end" && event.kind !== "parked") || event.type === "parked") end = event;
    }
  }
  for (const { tool, startedAt } of unsettled) {
    const isLater = Date.parse(startedAt) >= (sequel[0]?.ts ?? Number.POSITIVE_INFINITY);
    if (isLater && !faults.has(tool)) faults.set(tool, `It is not known whether ${tool} took effect.`);
  }
  return { end, outage, faults: [...faults.values()] };
}
