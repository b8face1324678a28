import { InvalidInputError } from "../base/errors.js";
import { quoted, shorten } from "../base/text.js";
import { promptsOf } from "../runtime/calls/offer.js";
import type { Host } from "../runtime/host.js";
import { scopeOf } from "../runtime/turn.js";
import { nextBrief } from "../session/brief.js";
import type { Session } from "../session/session.js";
import type { Definition, Machine, State, StateType, Trigger } from "../spec/machine.js";
import { reach } from "../spec/routes.js";
import { didYouMean } from "../spec/suggest.js";
import { type Prompt, promptOf } from "./prompt.js";
import { guardRulings, mountRulings, type Ruling, ruleRulings, skillRulings, toolRulings } from "./rulings.js";

export type LocatedRuling = Ruling & { line?: number };

export interface StateExplanation {
  state: string;
  type: StateType;
  line: number;
  tools: LocatedRuling[];
  guards: LocatedRuling[];
  rules: LocatedRuling[];
  skills: LocatedRuling[];
  mounts: LocatedRuling[];
  /** The trigger that the prompt is made for. */
  trigger?: string;
  prompt?: Prompt;
}

export interface Subject {
  host: Host;
  definition: Definition;
  /** The line of workflow.yaml that a dotted path is on. */
  lineOf(field: string): number;
  /** Whose variables, trigger and inherited denials apply. Without it, those of a session that has just started. */
  session?: Session;
}

/** What is in force in one state or, without `slug`, in each. */
export function explainStates(subject: Subject, slug?: string): StateExplanation[] {
  const { machine } = subject.definition;
  const states = slug === undefined ? [...machine.states.values()] : [findState(machine, slug)];
  const leadsTo = nearestTriggers(machine);
  const triggerOf = ({ slug }: State): Trigger | undefined =>
    subject.session ? machine.triggers.get(subject.session.trigger.id) : leadsTo.get(slug);
  return states.map((state) => explainState(subject, state, triggerOf(state)));
}

function explainState(subject: Subject, state: State, trigger: Trigger | undefined): StateExplanation {
  const { host, definition, lineOf, session } = subject;
  const scope = scopeOf(host, definition.machine, state, "state", session ?? {});
  const located = (rulings: (of: typeof scope) => Ruling[]): LocatedRuling[] =>
    // Nothing runs in a human state.
    (state.type === "human" ? [] : rulings(scope)).map((ruling) => ({
      ...ruling,
      ...(ruling.field !== undefined && { line: lineOf(ruling.field) }),
    }));
  return {
    state: state.slug,
    type: state.type,
    line: lineOf(`states.${state.slug}`),
    tools: located(toolRulings),
    guards: located(guardRulings),
    rules: located(ruleRulings),
    skills: located(skillRulings),
    mounts: located(mountRulings),
    trigger: trigger?.id,
    prompt: promptOf(promptsOf(host, definition, session ?? {}), state, briefOf(subject, trigger)),
  };
}

function briefOf({ host, session }: Subject, trigger: Trigger | undefined): Parameters<typeof promptOf>[2] {
  if (session) return nextBrief(session);
  const variables = [...(trigger?.requires ?? []).map(({ name }) => name), "trigger"];
  return { opening: { at: host.now() }, trigger: trigger?.id ?? "", variables };
}

/** By state, the trigger that leads to it soonest. */
function nearestTriggers(machine: Machine): Map<string, Trigger | undefined> {
  const triggers = new Map<string, Trigger | undefined>();
  for (const [slug, { from, trigger }] of reach(machine)) triggers.set(slug, from ? triggers.get(from.slug) : trigger);
  return triggers;
}

function findState({ slug: workflow, states }: Machine, slug: string): State {
  const state = states.get(slug);
  if (state) return state;
  const remedy = didYouMean(slug, states.keys(), `Its states are ${shorten(quoted(states.keys()), 500)}.`);
  throw new InvalidInputError(`The workflow '${workflow}' has no state '${slug}'. ${remedy}`);
}
