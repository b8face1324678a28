export type NoteKind =
  "decision" | "event" | "error" | "grader" | "code" | "sub-workflow" | "opening" | "reminder" | "hook";

export type TrailKind =
  "trigger" | "agent" | "human" | "grader" | "code" | "sub-workflow" | "reset" | "on_error" | "timeout";

export interface TrailStep {
  to: string;
  kind: TrailKind;
  reason?: string;
  /** Who decided, on a `human` step. */
  by?: string;
  /** On a `sub-workflow` step: the workflow that ran, and how it ended. */
  workflow?: string;
  status?: "ok" | "error";
  ts: number;
}

export interface HistoryMessage {
  role: "user" | "assistant" | "tool" | "system" | "runtime";
  text: string;
  toolCalls?: { id?: string; name: string; args: Record<string, unknown> }[];
  /** On a tool's message: the tool, and the id of the call that it answers. */
  tool?: string;
  id?: string;
  /** On the runtime's message: what kind of note it is. */
  note?: NoteKind;
  /** On a person's message: the files that came with it. */
  files?: AttachedFile[];
  /** On a message that someone else sent into an end user's session: who. The user is not shown it. */
  sender?: string;
}

export interface AttachedFile {
  path: string;
  size: number;
  /** Set on an image or a PDF that the model was given with the message. */
  mediaType?: string;
}

/** What `archmax_get_history` answers: the whole transcript and the whole trail, oldest first. */
export interface SessionHistory {
  messages: HistoryMessage[];
  trail: TrailStep[];
}
