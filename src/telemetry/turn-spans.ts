// One turn as OpenTelemetry spans: the turn, each state that works in it, and their model and tool calls.
import { type Attributes, context, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { messageOf } from "../base/errors.js";
import { shorten } from "../base/text.js";
import { ModelError } from "../model/errors.js";
import type { Model, ModelAnswer, ModelRequest } from "../model/port.js";
import type { Answer } from "../runtime/calls/call.js";
import type { TracedTurn, TurnTrace } from "../runtime/trace.js";
import type { Visit } from "../session/session.js";
import { answerContent, finishReason, requestContent } from "./content.js";

const TOOL_NAME_CHARS = 128;

/** Parents are named outright, so the tree is right with or without a context manager. */
export class TurnSpans implements TurnTrace {
  readonly #tracer = trace.getTracer("archmax-runtime");
  readonly #context = context.active();
  readonly #turn: TracedTurn;
  readonly #withContent: boolean;
  readonly #root: Span;
  /** The spans of the calls in progress, by call id. */
  readonly #calls = new Map<string, Span>();
  #state: { span: Span; visit: Visit } | undefined;

  constructor(turn: TracedTurn, withContent: boolean) {
    const { session, caller } = turn;
    this.#turn = turn;
    this.#withContent = withContent;
    const above = caller?.turn.trace instanceof TurnSpans ? caller.turn.trace.#calls.get(caller.callId) : undefined;
    this.#root = this.#start(`invoke_workflow ${session.workflow}`, above, {
      "gen_ai.operation.name": "invoke_workflow",
      "gen_ai.workflow.name": session.workflow,
      "archmax.trigger": session.trigger.id,
      "archmax.turn.disposition": session.turn.disposition,
    });
  }

  step(): void {
    const { session, state } = this.#turn;
    if (this.#state?.visit === session.visit) return;
    this.#leaveState();
    const attributes = { "archmax.state": state.slug, "archmax.state.type": state.type };
    const span =
      state.type === "agent" || state.type === "grader"
        ? this.#start(`invoke_agent ${state.slug}`, this.#root, {
            ...attributes,
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": state.slug,
          })
        : this.#start(`state ${state.slug}`, this.#root, attributes);
    this.#state = { span, visit: session.visit };
  }

  modelCall<Result extends { answer: ModelAnswer; model: string }>(
    [first]: readonly Model[],
    request: ModelRequest,
    run: () => Promise<Result>,
  ): Promise<Result> {
    const attributes = {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": first?.provider ?? "custom",
      "gen_ai.request.model": first?.id,
      "archmax.model.purpose": request.asker.purpose,
    };
    const span = this.#start(`chat ${first?.id}`, this.#state?.span, attributes, SpanKind.CLIENT);
    this.#addContent(span, () => requestContent(request));
    return this.#within(span, run, ({ answer, model }) => {
      span.setAttributes({
        "gen_ai.response.model": model,
        "gen_ai.response.finish_reasons": [finishReason(answer)],
        "gen_ai.usage.input_tokens": answer.usage?.inputTokens,
        "gen_ai.usage.output_tokens": answer.usage?.outputTokens,
        "gen_ai.usage.cache_read.input_tokens": answer.usage?.cacheReadTokens,
        "gen_ai.usage.cache_creation.input_tokens": answer.usage?.cacheCreationTokens,
      });
      this.#addContent(span, () => answerContent(answer));
    });
  }

  toolCall(
    { id, tool, args }: { id: string; tool: string; args: unknown },
    run: () => Promise<Answer | undefined>,
  ): Promise<Answer | undefined> {
    // A script's calls have the ids `<the id of the call that runs it>.<n>`.
    const parent = this.#calls.get(id.slice(0, Math.max(0, id.lastIndexOf(".")))) ?? this.#state?.span;
    const name = shorten(tool, TOOL_NAME_CHARS);
    const span = this.#start(`execute_tool ${name}`, parent, {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": id,
      "gen_ai.tool.type": "function",
    });
    this.#calls.set(id, span);
    this.#addContent(span, () => ({ "gen_ai.tool.call.arguments": JSON.stringify(args) }));
    const answered = this.#within(span, run, (answer) => {
      this.#calls.delete(id);
      // A rule blocks a call after it has been recorded.
      const blocked = progress?.entry.blocked ?? progress?.result?.blocked;
      if (blocked) span.setAttribute("archmax.rule", blocked.rule);
      if (answer?.ok) this.#addContent(span, () => ({ "gen_ai.tool.call.result": answer.text }));
      else if (answer) this.#fail(span, blocked ? "blocked" : "tool_error", answer.text);
    });
    const progress = this.#turn.session.work.calls.get(id);
    span.setAttribute("archmax.tool.origin", progress?.entry.made?.origin ?? "model");
    return answered;
  }

  end(): void {
    const { state, turn } = this.#turn.session;
    const { ending } = turn;
    this.#root.setAttributes({ "archmax.outcome": ending?.kind ?? "interrupted", "archmax.state": state });
    if (ending?.kind === "failed" || ending?.kind === "rejected") {
      for (const span of [this.#root, this.#state?.span]) {
        if (span) this.#fail(span, ending.kind === "failed" ? ending.code : "rejected", ending.reason);
      }
    }
    this.#leaveState();
    this.#root.end();
  }

  #leaveState(): void {
    if (!this.#state) return;
    const { visit, trail } = this.#turn.session;
    const move = trail.at(-1);
    if (visit !== this.#state.visit && move?.kind === "on_error") this.#fail(this.#state.span, "on_error", move.reason);
    this.#state.span.end();
  }

  #start(name: string, parent: Span | undefined, attributes: Attributes, kind = SpanKind.INTERNAL): Span {
    const options = { kind, attributes: { ...attributes, "gen_ai.conversation.id": this.#turn.session.id } };
    return this.#tracer.startSpan(name, options, parent ? trace.setSpan(this.#context, parent) : this.#context);
  }

  /** Runs with `span` active, so that the spans of a tool's own code or an HTTP client nest under it, and ends it. */
  #within<Result>(span: Span, run: () => Promise<Result>, note: (result: Result) => void): Promise<Result> {
    const running = context.with(trace.setSpan(this.#context, span), run);
    running.then(
      (result) => {
        note(result);
        span.end();
      },
      (error) => {
        const type = error instanceof ModelError ? error.fault : error instanceof Error ? error.name : "_OTHER";
        this.#fail(span, type, messageOf(error));
        span.end();
      },
    );
    return running;
  }

  #addContent(span: Span, attributes: () => Attributes): void {
    if (this.#withContent && span.isRecording()) span.setAttributes(attributes());
  }

  /** An error's text may quote arguments or a prompt, so it counts as content. */
  #fail(span: Span, type: string, message: string | undefined): void {
    span.setAttribute("error.type", type);
    span.setStatus({ code: SpanStatusCode.ERROR, message: this.#withContent ? message : undefined });
  }
}
