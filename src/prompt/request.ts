// The one description of a request: what holds now, and what has changed where. Each adapter renders it its own way.
import type { Course, ModelRequest, Stage, ToolSpec } from "../model/port.js";
import { nextBrief } from "../session/brief.js";
import { stateOf } from "../session/next-step.js";
import type { Pending } from "../session/park.js";
import type { Brief, Session } from "../session/session.js";
import { agentTranscript, graderMessages, type Transcript, uneditedTexts } from "./transcript.js";
import type { WorkflowPrompts } from "./workflow-prompts.js";

type Request = Pick<ModelRequest, "system" | "messages" | "tools" | "course">;

const NO_TOOLS: readonly ToolSpec[] = [];

/** For the agent's next answer, which with `pending` is a reply-only one. */
export function agentRequest(prompts: WorkflowPrompts, session: Session, pending?: Pending): Request {
  const brief = nextBrief(session, pending);
  const transcript = agentTranscript(session, brief, (told, earlier) => prompts.news(told, earlier));
  const state = stateOf(session, prompts.machine);
  let course: Course | undefined;
  return {
    system: pending ? prompts.parkedSystem(state.slug, pending) : prompts.system(state, brief.trigger),
    messages: transcript.messages,
    tools: pending ? toolsLastOffered(prompts, session) : prompts.tools(state),
    course() {
      course ??= {
        tools: prompts.agentTools(),
        stages: stagesOf(prompts, transcript),
        texts: uneditedTexts(transcript),
      };
      return course;
    },
  };
}

export function graderRequest(prompts: WorkflowPrompts, session: Session): Request {
  const state = stateOf(session, prompts.machine);
  return {
    system: prompts.system(state, session.trigger.id),
    messages: graderMessages(session, () => prompts.graderTask(state, nextBrief(session))),
    tools: prompts.tools(state),
  };
}

/** A request with calls in its history and no tools is refused by some providers, and loses those calls on others. */
function toolsLastOffered(prompts: WorkflowPrompts, { briefs }: Session): readonly ToolSpec[] {
  const last = briefs.findLast((brief) => !brief.pending);
  if (!last) return NO_TOOLS;
  const state = prompts.machine.states.get(last.state);
  return state?.type === "agent" ? prompts.tools(state) : prompts.agentTools();
}

function stagesOf(prompts: WorkflowPrompts, { told }: Transcript): Stage[] {
  return told.flatMap(({ from, brief }, index) => {
    const before = told[index - 1]?.brief;
    const stays = before?.state === brief.state && before.trigger === brief.trigger && before.pending === brief.pending;
    return (stays ? undefined : stageOf(prompts, brief, from)) ?? [];
  });
}

/** Nothing for a state that an edit has taken from the agent since. */
function stageOf(prompts: WorkflowPrompts, { state: slug, trigger, pending }: Brief, from: number): Stage | undefined {
  if (pending) return { from, block: prompts.parkedSystem(slug, pending).state, tools: [] };
  const state = prompts.machine.states.get(slug);
  if (state?.type !== "agent") return undefined;
  return { from, block: prompts.system(state, trigger).state, tools: prompts.tools(state).map(({ name }) => name) };
}
