// Folds a session's events into the rows of its timeline. A call and its result share a row, as do a script and its output.
import type { EventBody, StoredEvent } from "../../src/session/events.js";

type EventOf<Type extends StoredEvent["type"]> = StoredEvent & { type: Type };

/** The events that are shown as one line each. */
export type LineEvent = EventOf<
  | "turn-end"
  | "note"
  | "advance"
  | "state-error-routed"
  | "workflow-reset"
  | "raised"
  | "parked"
  | "decided"
  | "confirmation"
  | "delivered"
  | "variables-set"
  | "hook-result"
  | "summarised"
  | "firing-refused"
  | "turn-deferred"
  | "forked"
  | "call-settled"
>;

export type RowBody =
  | { kind: "state"; state: string; tokens: number; costUsd?: number }
  | { kind: "message"; from: "person" | "agent"; text: string; files?: { path: string }[]; sender?: string }
  | { kind: "call"; call: EventOf<"tool-called" | "tool-blocked">; result?: EventOf<"tool-result">; effect?: LineEvent }
  | { kind: "run"; script?: string; output: string[]; result?: EventOf<"code-result" | "grader-result"> }
  | { kind: "child"; workflow: string; sessionId: string; status?: "ok" | "error" }
  | { kind: "line"; event: LineEvent };

interface Position {
  step: number;
  ts: number;
}

export type Row = RowBody & Position;

/** The control whose call an event is the effect of. The two share a row. */
const CAUSES: Partial<Record<LineEvent["type"], string>> = {
  advance: "archmax_advance",
  "variables-set": "archmax_set_variables",
  raised: "archmax_raise",
  "workflow-reset": "archmax_reset",
};

/** These notes tell the agent of a move, which has a row of its own. */
const ECHOES: readonly string[] = ["code", "grader", "decision"];

/** Takes events in order. A row that changes is replaced, never altered, so that React redraws only that one. */
export class Timeline {
  readonly rows: Row[] = [];
  /** What the model is writing now. Undefined while no model is at work. */
  draft: string | undefined;
  /** Why the model is being asked again. */
  setback: string | undefined;
  /** The rows that later events add to, by what those events know them by. */
  private readonly open = new Map<string, number>();

  add(event: EventBody & Position): void {
    switch (event.type) {
      case "model-start":
        this.draft = "";
        return;
      case "agent-text-delta":
        this.draft = (this.draft ?? "") + event.text;
        return;
      case "model-retry":
      case "model-fallback":
        this.draft = "";
        this.setback = event.reason;
        return;
      case "warning":
        return;
      default:
        this.dropDraft();
        this.addStored(event);
    }
  }

  dropDraft(): void {
    this.draft = undefined;
    this.setback = undefined;
  }

  private addStored(event: StoredEvent & Position): void {
    switch (event.type) {
      case "state-enter":
        this.push(event, { kind: "state", state: event.state, tokens: 0 }, "state");
        break;
      case "model-usage":
        this.update("state", "state", ({ tokens, costUsd }) => ({
          tokens: tokens + (event.inputTokens ?? 0) + (event.outputTokens ?? 0),
          costUsd: event.costUsd === undefined ? costUsd : (costUsd ?? 0) + event.costUsd,
        }));
        break;
      case "message":
        this.push(event, {
          kind: "message",
          from: "person",
          text: event.text,
          files: event.files,
          sender: event.sender,
        });
        break;
      case "agent-text":
      case "park-message":
        this.push(event, { kind: "message", from: "agent", text: event.text });
        break;
      case "tool-called":
      case "tool-blocked":
        this.push(event, { kind: "call", call: event }, `call ${event.callId}`);
        break;
      case "tool-result":
        this.update(`call ${event.callId}`, "call", () => ({ result: event }));
        break;
      case "code-start":
      case "grader-start":
        this.push(event, { kind: "run", script: "script" in event ? event.script : undefined, output: [] }, "run");
        break;
      case "code-output":
        this.update("run", "run", ({ output }) => {
          output.push(event.line);
          return {};
        });
        break;
      case "code-result":
      case "grader-result":
        this.update("run", "run", () => ({ result: event }));
        break;
      case "sub-workflow-start": {
        const { workflow, childSessionId: sessionId } = event;
        this.push(event, { kind: "child", workflow, sessionId }, `child ${sessionId}`);
        break;
      }
      case "sub-workflow-result":
        this.update(`child ${event.childSessionId}`, "child", () => ({ status: event.status }));
        break;
      case "turn-end":
        if (event.kind !== "parked" || event.unanswered) this.push(event, { kind: "line", event });
        break;
      case "turn-start":
      case "state-leave":
      case "title-set":
        break;
      default:
        this.addLine(event);
    }
  }

  private addLine(event: LineEvent & Position): void {
    // An outage takes one row, however many tries it lasts.
    const before = this.rows.at(-1);
    if (event.type === "turn-deferred" && before?.kind === "line" && before.event.type === event.type) this.rows.pop();
    if (event.type === "note" && ECHOES.includes(event.kind)) return;
    const last = this.rows.at(-1);
    const caused = last?.kind === "call" && last.call.type === "tool-called" && last.call.tool === CAUSES[event.type];
    if (caused && !last.effect && last.result?.status !== "error")
      this.rows[this.rows.length - 1] = { ...last, effect: event };
    else this.push(event, { kind: "line", event });
  }

  private push({ step, ts }: Position, body: RowBody, key?: string): void {
    if (key) this.open.set(key, this.rows.length);
    this.rows.push({ ...body, step, ts });
  }

  private update<Kind extends Row["kind"]>(
    key: string,
    kind: Kind,
    change: (row: Extract<Row, { kind: Kind }>) => Partial<Extract<Row, { kind: Kind }>>,
  ): void {
    const index = this.open.get(key) ?? -1;
    const row = this.rows[index];
    if (row?.kind === kind) this.rows[index] = { ...row, ...change(row as Extract<Row, { kind: Kind }>) };
  }
}
