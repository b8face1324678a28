// What an audit is asked, what a config file may do for it, and what it answers.
import type { Rule } from "../spec/machine.js";

export interface AuditOptions {
  workflow: string;
  /** Recorded conversations, as JSON or JSON Lines. */
  file: string;
  /** For every conversation, over the config's `variables` and under those of its `audit` hook. */
  variables?: Record<string, unknown>;
  /** Hears of every recorded call, in order, once it has been judged. */
  onCall?(call: AuditedCall): void;
  /** Hears of what may make the report misleading. */
  onWarning?(message: string): void;
  signal?: AbortSignal;
}

/** Indexes are from 0. */
export interface AuditReport {
  conversations: number;
  /** Every recorded call, also of tools that no rule covers. */
  calls: number;
  blocked: {
    conversation: number;
    message: number;
    tool: string;
    args: Record<string, unknown>;
    rule: string;
    reason: string;
  }[];
}

export interface AuditedConversation {
  conversation: number;
  /** As it stands in the file: the list of messages, or the object that holds it. */
  record: unknown;
  /** Where it starts in the file. */
  line: number;
}

export interface AuditedCall extends AuditedConversation {
  /** The index of the call's message in the recording. */
  message: number;
  tool: string;
  args: Record<string, unknown>;
  /** The recorded answer, if there is one. `isError` is set where the recording says so, as Anthropic's do. */
  result?: { text: string; isError: boolean };
  /** What the user said last before the call. */
  prompt?: string;
  /** The rules that cover the call. */
  rules: readonly Rule[];
  /** Why the call would have been blocked, and `by` which of `rules` if it was by one. */
  refusal?: { rule: string; reason: string; by?: Rule };
}

/** Called before each conversation. They are audited one at a time, so it may reset what the tools read. */
export type AuditHook = (conversation: AuditedConversation) => AuditSetup | undefined | Promise<AuditSetup | undefined>;

export interface AuditSetup {
  /** What checks and references read. */
  variables?: Record<string, unknown>;
  /** The `state` that checks are given. The entry of the workflow's first trigger unless given. */
  state?: string;
  /** When the conversation took place, for a check's clock and a limit's window. The runtime's clock unless given. */
  time?: Date | number | string;
  /** For the handlers of the tools that checks read. */
  principal?: string;
  context?: Record<string, unknown>;
  /** Hears of each call of a tool that is not `readOnly`, after it is judged. Blocked or not, the recording made it. */
  onWrite?(call: AuditedCall): unknown;
}
