// A call that waits for a person's yes: what the log says of it, and the park that shows it.
import type { Confirm, Settings, Transition } from "../spec/machine.js";
import { factsOf } from "./approvals.js";
import { SENDER } from "./deciders.js";
import type { Pending, PendingDecision } from "./park.js";
import type { AskEntry, ConfirmationEntry } from "./records.js";
import type { CallProgress, Confirmation, Session } from "./session.js";

const CHOICES: Transition[] = [
  { to: "approve", type: "approve", description: "Run this call." },
  { to: "reject", type: "reject", description: "Do not run it." },
];

export function applyAsk({ work }: Session, ask: AskEntry): void {
  const call = work.calls.get(ask.id);
  if (!call) return;
  call.confirmation = { approvals: call.confirmation?.approvals ?? [], asking: ask, shown: ask };
  call.parkedAs = undefined;
  call.cleared = undefined;
}

export function applyConfirmation({ work, agent }: Session, entry: ConfirmationEntry): void {
  const call = work.calls.get(entry.id);
  if (!call) return;
  const { answer, by, args } = entry;
  const { asking, shown, approvals = [] } = call.confirmation ?? {};
  const approval = { of: askedOf(asking?.confirm), by };
  if (answer !== "approved") call.confirmation = { approvals, refused: entry };
  else if (args) {
    // Nobody else has approved these arguments, and nobody has been shown what the checks say of them.
    call.entry = { ...call.entry, input: args };
    call.confirmation = { approvals: [approval] };
  } else {
    call.confirmation = { approvals: [...approvals, approval], shown };
    if (asking && !isSatisfied(call.confirmation, asking.confirm)) call.confirmation.asking = asking;
  }
  if (agent.batch && !call.confirmation.asking) agent.batch.held = false;
}

/** Rules that ask the same people share their approvals. */
export function askedOf(confirm: Confirm | undefined): string {
  return confirm?.decider === "staff" ? JSON.stringify(confirm.by.toSorted()) : SENDER;
}

function approversSoFar(confirmation: Confirmation | undefined, confirm: Confirm): string[] {
  return confirmation?.approvals.flatMap(({ of, by = SENDER }) => (of === askedOf(confirm) ? by : [])) ?? [];
}

function isSatisfied(confirmation: Confirmation | undefined, confirm: Confirm): boolean {
  return approversSoFar(confirmation, confirm).length >= (confirm.decider === "staff" ? confirm.approvals : 1);
}

/** Who has yet to say yes: the user comes before staff. */
export function nextToAsk({ confirmation }: CallProgress, confirms: readonly Confirm[]): Confirm | undefined {
  const owed = confirms.filter((confirm) => !isSatisfied(confirmation, confirm));
  const user = owed.find(({ decider }) => decider === "user");
  const staff = owed.flatMap((confirm) => (confirm.decider === "staff" ? confirm : []));
  const same = staff.filter((confirm) => askedOf(confirm) === askedOf(staff[0]));
  if (user || !staff[0]) return user;
  const timeouts = same.flatMap(({ timeoutMs }) => timeoutMs ?? []);
  return {
    ...staff[0],
    approvals: Math.max(...same.map(({ approvals }) => approvals)),
    timeoutMs: timeouts.length > 0 ? Math.min(...timeouts) : undefined,
  };
}

/** The calls that have not passed their rules yet, in call order. */
export function unclearedCalls({ work }: Session): CallProgress[] {
  return [...work.calls.values()].filter(({ entry, cleared, result }) => entry.ruled && !cleared && !result);
}

/** At most one call is asked about at a time. */
export function askedCall(session: Session): CallProgress | undefined {
  return unclearedCalls(session).find(({ confirmation }) => confirmation?.asking);
}

function firstParkedCall({ work }: Session): CallProgress | undefined {
  return [...work.calls.values()].find(
    ({ result, confirmation, child }) => !result && (confirmation?.asking || child?.report?.parked),
  );
}

/** The park of the first call that waits: for its confirmation, or for its child. */
export function parkOfCalls(session: Session): Pending | undefined {
  const call = firstParkedCall(session);
  if (!call) return undefined;
  const below = call.child?.report?.parked?.pending;
  // While more approvals are owed the park stays the same one, so that each approver's `seq` holds.
  const stays = call.parkedAs?.childSeq === below?.seq ? call.parkedAs : undefined;
  const fresh = { seq: session.counts.parks + 1, parkedAt: new Date(session.updatedAt).toISOString() };
  const { seq, parkedAt } = stays ?? fresh;
  if (!call.child || !below) return confirmationPark(session, call, { seq, parkedAt });
  const { sessionId, workflow } = below.child ?? call.child;
  return { ...below, seq, ...(isForUser(below) && { parkedAt }), child: { sessionId, workflow } };
}

/** For a park that has been recorded. */
export function noteParked(session: Session, pending: Pending): void {
  const call = pending.channel === "decision" && pending.call ? firstParkedCall(session) : undefined;
  const { seq, parkedAt } = pending;
  if (call) call.parkedAs = { seq, parkedAt, childSeq: call.child?.report?.parked?.pending.seq };
}

function confirmationPark(
  session: Session,
  { tool, confirmation }: CallProgress,
  stamp: Pick<Pending, "seq" | "parkedAt">,
): PendingDecision | undefined {
  if (!confirmation?.asking) return undefined;
  const { args, summary, confirm, rule } = confirmation.asking;
  const park: PendingDecision = {
    channel: "decision",
    state: session.state,
    instructions: summary ?? describeCall(tool, args),
    facts: factsOf(session),
    evidence: [],
    approvers: [SENDER],
    transitions: CHOICES,
    call: { tool, args },
    ...(summary !== undefined && { summary }),
    decider: confirm.decider,
    ...stamp,
  };
  if (confirm.decider === "user") return park;
  const { by, approvals, timeoutMs } = confirm;
  return {
    ...park,
    approvers: by,
    approvals: { needed: approvals, by: approversSoFar(confirmation, confirm) },
    ...(rule !== undefined && { rule }),
    ...(timeoutMs && { resumeAt: new Date(Date.parse(stamp.parkedAt) + timeoutMs).toISOString() }),
  };
}

/** In no language. Values are JSON, so that none can pass for a further line. */
function describeCall(tool: string, args: Record<string, unknown>): string {
  const lines = Object.entries(args).map(
    ([name, value]) => `- ${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}: ${JSON.stringify(value)}`,
  );
  return [tool, ...lines].join("\n");
}

export function isForUser(pending: Pending | undefined): pending is PendingDecision & { decider: "user" } {
  return pending?.channel === "decision" && pending.decider === "user";
}

/** What the user reads in place of a reply. */
export function promptFor({ instructions }: PendingDecision, { yes, prompt }: Settings["confirm"]): string {
  return `${instructions}\n\n${prompt ?? `Reply "${yes[0]}" to confirm. Any other message withdraws this.`}`;
}

export function isYes(message: string | undefined, { yes }: Settings["confirm"]): boolean {
  const plain = (text: string): string =>
    text
      .normalize("NFKC")
      .toLowerCase()
      .replace(/\s/g, "")
      .replace(/[.!。]$/, "");
  return message !== undefined && yes.map(plain).includes(plain(message));
}
