import { createHash, randomUUID } from "node:crypto";
import { InvalidInputError } from "../base/errors.js";
import { type ToolCallers, toolCallersOf } from "../explain/tool-callers.js";
import { constraintsOf, mountsOf, skillsOf, surfaceOf } from "../policy/surface.js";
import { enqueue, send } from "../runtime/input/send.js";
import { scopeOf } from "../runtime/turn.js";
import { UnknownSessionTriggerError, UnknownTriggerError } from "../session/errors.js";
import type { Input } from "../session/input.js";
import { stateNamed } from "../session/next-step.js";
import type { Outcome } from "../session/views.js";
import type { Definition, Machine, Trigger } from "../spec/machine.js";
import { parseValuePath, valueAt } from "../spec/references.js";
import type { SessionStatus } from "../store/port.js";
import type { Assembly } from "./assembly.js";
import { type SessionControl, sessionControl } from "./control.js";
import {
  addressed,
  checkKeys,
  checkNewSessionId,
  RETRY,
  readDecision,
  readDelivery,
  readFiring,
  type SendInput,
  type SendOptions,
  type TurnInput,
  triggerId,
} from "./inputs.js";

export interface ResolvedSession {
  sessionId: string;
  /** What a firing would be there now. */
  disposition: "turn" | "deliver" | "reply";
  trigger: { id: string };
  /** Absent for a session that does not exist yet. */
  status?: SessionStatus;
}

/** What a state is given, once the workflow's lists and the host's options have been applied. */
export interface StateReach {
  tools: string[];
  /** One line for each limit on a tool's arguments or paths. */
  guards: string[];
  skills: string[];
  mounts: { mount: string; writable: boolean }[];
}

export interface Workflow extends SessionControl {
  readonly slug: string;
  readonly machine: Machine;
  /** The machine with its prose, scripts and sub-workflows. */
  readonly definition: Definition;
  /**
   * Sends a firing, a decision or a delivery, and resolves when its turn has ended. A firing with no session id gets
   * one as `resolveSession` says. A refused start resolves as `rejected`; a turn that throws rejects with the error.
   */
  send(sessionId: string | undefined, input: SendInput, options?: SendOptions): Promise<Outcome>;
  /**
   * Stores the input durably and runs nothing: `resume`, or whoever holds the session next, does. `outcome` is set
   * instead when the start is refused, or repeats a finished turn.
   */
  enqueue(
    sessionId: string | undefined,
    input: SendInput,
    options?: SendOptions,
  ): Promise<{ sessionId: string; outcome?: Outcome }>;
  /** The declared trigger of that id, or the default one. Throws `UnknownTriggerError`. */
  resolveTrigger(trigger?: string | { id?: string }): Trigger;
  /** Which session a firing belongs to. Throws `UnknownSessionTriggerError` if it can neither start nor resume one. */
  resolveSession(firing?: TurnInput & { sessionId?: string }): Promise<ResolvedSession>;
  /** The session that a firing's variables name, by its trigger's `session` path or another. */
  sessionNamedBy(firing: TurnInput): string | undefined;
  reach(state: string): StateReach;
  /** By tool, the states, hooks and children that can call it. */
  toolCallers(): ToolCallers;
  messagePathForTrigger(id: string): string | undefined;
  connectionForTrigger(id: string): string | undefined;
}

export async function openWorkflow(assembly: Assembly, slug: string): Promise<Workflow> {
  const { host, options: defaults, loaded, track } = assembly;
  const first = await host.definition(slug);
  const definition = (): Definition => loaded.get(slug) ?? first;
  const machine = (): Machine => definition().machine;
  const triggerOf = (firing: TurnInput): string => triggerId(firing.trigger ?? defaults.trigger ?? "manual");
  const unknownTrigger = (id: string): Error => new UnknownSessionTriggerError(slug, id, machine().triggers.keys());

  function namedIn(firing: TurnInput, variables: unknown): string | undefined {
    const declared = machine().triggers.get(triggerOf(firing))?.session;
    for (const path of [firing.sessionPath, defaults.sessionPath, declared]) {
      const id = path === undefined ? undefined : idAt(variables, path);
      if (id !== undefined) return id;
    }
    return undefined;
  }

  function sessionIdOf(firing: TurnInput, variables: unknown): string {
    const named = namedIn(firing, variables);
    if (named !== undefined) return named;
    if (firing.idempotencyKey === undefined) return randomUUID();
    // The same key mints the same id, and so finds the first turn.
    return createHash("sha256")
      .update(JSON.stringify([slug, firing.idempotencyKey]))
      .digest("hex")
      .slice(0, 32);
  }

  async function inputFor(sessionId: string | undefined, input: SendInput, given: SendOptions): Promise<Input> {
    const options = {
      ...given,
      idempotencyKey: input?.idempotencyKey ?? given.idempotencyKey,
      context: input?.context ?? given.context,
    };
    const isObject = typeof input === "object" && input !== null;
    if (isObject && "retry" in input) return addressed(String(sessionId), slug, RETRY, options);
    if (!isObject || !("decision" in input || "delivery" in input)) {
      const firing = readFiring(withDefaults(input), triggerOf(input ?? {}));
      const keyed = { ...input, idempotencyKey: options.idempotencyKey };
      const id = sessionId ?? sessionIdOf(keyed, "variables" in firing.content && firing.content.variables);
      checkNewSessionId(id);
      return addressed(id, slug, firing, options);
    }

    const kind = "decision" in input ? "decision" : "delivery";
    checkKeys(input, [kind, "idempotencyKey", "context"], `What is sent with a ${kind}`);
    if (typeof sessionId !== "string") throw new InvalidInputError(`A ${kind} needs the id of its session.`);
    const sent = "decision" in input ? readDecision(input.decision) : readDelivery(input.delivery);
    const head = await host.store.head(sessionId);
    if (!head && sent.content.type === "delivery" && !machine().triggers.has(sent.content.trigger)) {
      throw unknownTrigger(sent.content.trigger);
    }
    return addressed(sessionId, head?.parentSessionId === undefined ? slug : head.workflow, sent, options);
  }

  function withDefaults(firing: TurnInput): TurnInput {
    return defaults.variables && !firing?.followUp
      ? { ...firing, variables: { ...defaults.variables, ...firing?.variables } }
      : firing;
  }

  return {
    ...sessionControl(assembly, slug),
    slug,
    get machine() {
      return machine();
    },
    get definition() {
      return definition();
    },
    send: (sessionId, input, options = {}) =>
      track(async () => send(host, await inputFor(sessionId, input, options), options)),
    enqueue: (sessionId, input, options = {}) =>
      track(async () => enqueue(host, await inputFor(sessionId, input, options))),
    resolveTrigger(trigger) {
      const id = (typeof trigger === "string" ? trigger : trigger?.id) ?? triggerOf({});
      const declared = machine().triggers.get(id);
      if (!declared) throw new UnknownTriggerError(slug, id, machine().triggers.keys());
      return declared;
    },
    async resolveSession(firing = {}) {
      const id = triggerOf(firing);
      const sessionId = firing.sessionId ?? sessionIdOf(firing, withDefaults(firing).variables);
      checkNewSessionId(sessionId);
      const status = (await host.store.head(sessionId))?.status;
      const live = status === "running" || status === "awaiting_input" || status === "awaiting_decision";
      if (!live && !machine().triggers.has(id)) throw unknownTrigger(id);
      const disposition = status === "awaiting_input" ? "deliver" : status === "awaiting_decision" ? "reply" : "turn";
      return { sessionId, disposition, trigger: { id }, ...(status && { status }) };
    },
    sessionNamedBy: (firing) => namedIn(firing, withDefaults(firing).variables),
    reach(slug) {
      const state = stateNamed(machine(), slug);
      if (state.type === "human") return { tools: [], guards: [], skills: [], mounts: [] };
      const scope = scopeOf(host, machine(), state, "state", { parent: undefined });
      const tools = [...surfaceOf(scope)];
      return { tools, guards: constraintsOf(scope), skills: skillsOf(scope), mounts: mountsOf(scope) };
    },
    toolCallers: () => toolCallersOf(definition(), host.policy),
    messagePathForTrigger: (id) => machine().messagePathForTrigger(id),
    connectionForTrigger: (id) => machine().connectionForTrigger(id),
  };
}

function idAt(variables: unknown, path: string): string | undefined {
  const segments = parseValuePath(path);
  if (!segments)
    throw new InvalidInputError(`The session path '${path}' is malformed. Write it like 'mails.-1.thread_id'.`);
  const value = valueAt(variables, segments);
  if (value === undefined || value === null || value === "") return undefined;
  if (typeof value === "string" || typeof value === "number") return String(value);
  throw new InvalidInputError(
    `The session path '${path}' must lead to a string or a number, so that it can be a session id.`,
  );
}
