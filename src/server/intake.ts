// The one way in for work, whichever protocol brought it: checks the right, bounds the queue, and runs or stores it.

import { createHash } from "node:crypto";
import { messageOf } from "../base/errors.js";
import type { Engine } from "../engine/port.js";
import { outcomeOfError, TurnDeferredError } from "../runtime/errors.js";
import type { InputMessage } from "../sdk/inputs.js";
import {
  checkLabel,
  type Decision,
  type Delivery,
  type SendInput,
  type SendOptions,
  type TurnInput,
} from "../sdk/inputs.js";
import type { Runtime } from "../sdk/runtime.js";
import type { Identity, UserIdentity } from "../sdk/server-options.js";
import type { Workflow } from "../sdk/workflow.js";
import { InvalidDecisionTargetError } from "../session/errors.js";
import type { Outcome } from "../session/views.js";
import { demand, findHead, isSender, maySee, noSuchSession, principalOf, startedHead } from "./access.js";
import type { Catalog } from "./catalog.js";
import { checkWorkflow, type EndUsers, triggerOf } from "./end-users.js";
import { HttpError, PublicError } from "./http-error.js";
import type { QueueRoom } from "./queue-room.js";

export interface IntakeOptions {
  idempotencyKey?: string;
  /** Answer once the input is stored, without waiting for its turn. */
  async?: boolean;
  declaredOnly?: boolean;
}

export interface Accepted {
  sessionId: string;
  status: "accepted";
}

type Answer = Promise<Outcome | Accepted>;

/** How long a 202 is held back for its input to be taken, so that with a slot free the next request finds it so. */
const TAKEN_MS = 250;

export class Intake {
  readonly #runtime: Runtime;
  readonly #catalog: Catalog;
  readonly #engine: Engine;
  readonly #users: EndUsers;
  readonly #room: QueueRoom;

  constructor(parts: { runtime: Runtime; catalog: Catalog; engine: Engine; users: EndUsers; room: QueueRoom }) {
    this.#runtime = parts.runtime;
    this.#catalog = parts.catalog;
    this.#engine = parts.engine;
    this.#users = parts.users;
    this.#room = parts.room;
  }

  async fire(
    identity: Identity,
    slug: string,
    trigger: string,
    { sessionId, ...seeds }: TurnInput & { sessionId?: string },
    options: IntakeOptions = {},
  ): Answer {
    demand(identity, "talk");
    checkWorkflow(identity, slug, trigger);
    if (identity.role === "user") return this.#fromUser(identity, { sessionId, ...seeds }, options);
    const sender = { ...senderOf(identity.name, options), onlyOwn: identity.role !== "admin" };
    return this.#start(this.#catalog.workflow(slug), sessionId, { ...seeds, trigger }, sender, options);
  }

  /** For a webhook, whose signature stands in for an identity. */
  fireSigned(connection: string, workflow: Workflow, firing: TurnInput, idempotencyKey: string): Answer {
    const { joins } = workflow.resolveTrigger(firing.trigger);
    const sender = { ...senderOf(`webhook:${connection}`, { idempotencyKey }), joins };
    return this.#start(workflow, undefined, firing, sender, { async: true });
  }

  async deliver(identity: Identity, sessionId: string, delivery: Delivery, options: IntakeOptions = {}): Answer {
    demand(identity, "send");
    const { workflow } = await startedHead(this.#runtime, identity, sessionId);
    const sender = { ...senderOf(identity.name, options), declaredOnly: options.declaredOnly };
    if (options.async) return this.#store(this.#catalog.workflow(workflow), sessionId, { delivery }, sender);
    return this.#run(sessionId, sender, () => this.#runtime.deliver(sessionId, delivery, sender));
  }

  async message(identity: Identity, sessionId: string, message: InputMessage, options: IntakeOptions = {}): Answer {
    demand(identity, "talk");
    const { workflow, status } = await startedHead(this.#runtime, identity, sessionId);
    if (identity.role === "user") return this.#fromUser(identity, { sessionId, ...message }, options);
    const sender = senderOf(identity.name, options);
    const isParked = status.startsWith("awaiting");
    if (isParked && !options.async)
      return this.#run(sessionId, sender, () => this.#runtime.reply(sessionId, message, sender));
    return this.#start(this.#catalog.workflow(workflow), sessionId, { followUp: true, ...message }, sender, options);
  }

  async decide(
    identity: Identity,
    sessionId: string,
    { to, comment, seq, args, context }: Decision & { to: string },
    options: IntakeOptions = {},
  ): Answer {
    demand(identity, "decide");
    const head = await findHead(this.#runtime, sessionId);
    const isVisible = head !== undefined && (await maySee(this.#runtime, identity, head));
    if (!head || (!isVisible && identity.role === "user")) throw noSuchSession(sessionId);
    this.#users.checkText(identity, comment);
    if (identity.role === "user" && context)
      throw new PublicError("forbidden", "A user sends no 'context'. Leave it out.");
    if (head.isUnstarted || !isVisible) {
      throw head.status === "awaiting_decision"
        ? new HttpError("forbidden", `'${identity.name}' is not among the approvers of session '${sessionId}'.`)
        : new HttpError("conflict", `Session '${sessionId}' is not waiting for a decision. Someone may have made it.`);
    }
    const decision = { to, comment, seq, args, context, by: principalOf(identity), groups: identity.groups };
    const sender = { ...senderOf(principalOf(identity), options), onlyOwn: isSender(identity) };
    try {
      // A decision is never turned away for load: a person is waiting, and there is only one for each park.
      return await (options.async
        ? this.#untilTaken(await this.#enqueue(this.#catalog.workflow(head.workflow), sessionId, { decision }, sender))
        : this.#settle(this.#runtime.decide(sessionId, decision, sender)));
    } catch (error) {
      if (!(error instanceof InvalidDecisionTargetError)) throw error;
      throw new HttpError("invalid-input", error.message, [{ name: "to", message: error.message }]);
    }
  }

  async retry(identity: Identity, sessionId: string, options: IntakeOptions = {}): Answer {
    demand(identity, "operate");
    const { workflow } = await startedHead(this.#runtime, identity, sessionId);
    const sender = senderOf(identity.name, options);
    if (options.async) return this.#store(this.#catalog.workflow(workflow), sessionId, { retry: true }, sender);
    return this.#run(sessionId, sender, () => this.#runtime.retry(sessionId, sender));
  }

  async #fromUser(user: UserIdentity, sent: TurnInput & { sessionId?: string }, options: IntakeOptions): Answer {
    const workflow = this.#catalog.workflow(user.workflow);
    const trigger = workflow.machine.triggers.get(triggerOf(user));
    const seeds = this.#users.seedsOf(user, trigger, sent);
    const head = sent.sessionId === undefined ? undefined : await this.#runtime.store.head(sent.sessionId);
    // To a parked session their words are no event, and a file that they gave before need not be given again.
    const goesOn =
      head && (head.status.startsWith("awaiting") || trigger?.requires.some(({ type }) => type === "file"));
    const firing = { ...seeds, ...(goesOn ? { followUp: true } : { trigger: triggerOf(user) }) };
    const sender = { ...senderOf(principalOf(user), options), onlyOwn: true };
    return this.#start(workflow, sent.sessionId, firing, sender, options);
  }

  async #start(
    workflow: Workflow,
    named: string | undefined,
    firing: TurnInput,
    sender: SendOptions,
    options: IntakeOptions,
  ): Answer {
    const id = named ?? workflow.sessionNamedBy(firing);
    const answer = await (options.async
      ? this.#store(workflow, id, firing, sender)
      : this.#run(id, sender, () => workflow.send(id, firing, sender)));
    if (!("kind" in answer && answer.issues)) return answer;
    const message = answer.rejected ?? "";
    throw workflow.machine.disabled
      ? new HttpError("conflict", message)
      : new HttpError("invalid-input", message, answer.issues);
  }

  #run(id: string | undefined, { principal = "" }: SendOptions, turn: () => Promise<Outcome>): Answer {
    return this.#room.admit(principal, id, () => this.#settle(turn()));
  }

  async #store(workflow: Workflow, id: string | undefined, input: SendInput, sender: SendOptions): Answer {
    const { principal = "" } = sender;
    return this.#untilTaken(await this.#room.admit(principal, id, () => this.#enqueue(workflow, id, input, sender)));
  }

  async #enqueue(workflow: Workflow, id: string | undefined, input: SendInput, sender: SendOptions): Answer {
    const { sessionId, outcome } = await workflow.enqueue(id, input, sender);
    if (outcome) return outcome;
    await this.#engine.run(sessionId);
    return { sessionId, status: "accepted" };
  }

  /**
   * A turn that failed has an outcome like any other, unless it was withdrawn because no model could be reached, or
   * left a message unanswered. One that was put aside has been accepted.
   */
  async #settle(turn: Promise<Outcome>): Answer {
    try {
      return await turn;
    } catch (error) {
      if (error instanceof TurnDeferredError) return { sessionId: error.sessionId, status: "accepted" };
      const outcome = outcomeOfError(error);
      if (!outcome || outcome.issues) throw error;
      if (!outcome.unanswered && (await this.#runtime.store.head(outcome.sessionId))) return outcome;
      throw new HttpError("unavailable", messageOf(error));
    }
  }

  async #untilTaken(answer: Outcome | Accepted): Answer {
    if ("kind" in answer || this.#engine.isFull?.()) return answer;
    const { sessionId } = answer;
    const { store } = this.#runtime;
    let end = (): void => {};
    const ended = new Promise<void>((resolve) => (end = resolve));
    const timer = setTimeout(end, TAKEN_MS);
    const unwatch = store.watch(sessionId, end);
    // The input is stored, so no fault here may turn its answer into an error.
    store.nextQueued(sessionId).then((queued) => queued ?? end(), end);
    await ended;
    clearTimeout(timer);
    unwatch();
    return answer;
  }
}

function senderOf(principal: string, { idempotencyKey }: IntakeOptions): SendOptions {
  if (idempotencyKey === undefined) return { principal };
  checkLabel(idempotencyKey, "An idempotency key");
  return { principal, idempotencyKey: scopedKey(principal, idempotencyKey) };
}

/** Keys are kept apart by sender, so that nobody is given the outcome of another's request. */
export function scopedKey(principal: string, key: string): string {
  return createHash("sha256")
    .update(JSON.stringify([principal, key]))
    .digest("base64url");
}
