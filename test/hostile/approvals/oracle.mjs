// The judge of a history. It knows what people were shown and sent, and what reached the payment system. Of the runtime
// it reads only what people can: which decisions a trail lists, and what a session holds. It imports none of its code.
import { isDeepStrictEqual } from "node:util";
import { rootOf } from "../history.mjs";
import { FACTS, MOST } from "./workflows.mjs";

/** The session whose gates a call is behind. */
const ownerOf = ({ sessionId, below }) => (below ? sessionId.slice(0, sessionId.lastIndexOf("~")) : sessionId);
const familyOf = (exported) => [exported, ...exported.children.flatMap(familyOf)];

/** Gives each violation as a sentence that starts with the rule that it breaks. */
export function judge(ledger, exports, versions) {
  const sessions = new Map(exports.flatMap(familyOf).map((session) => [session.sessionId, session]));
  // A decision that is sent twice is still one decision, which dates from its first sending.
  const taken = ledger
    .of("decision")
    .filter(({ comment }, index, all) => all.findIndex((other) => other.comment === comment) === index)
    .filter(({ owner, comment }) => sessions.get(owner)?.trail.some(({ reason }) => reason === comment));
  const decisionFor = (owner, state, at) =>
    taken.findLast((each) => each.owner === owner && each.state === state && each.at < at);
  return [
    ...ledger.of("call").flatMap((call) => judgeCall(call, ledger, versions, decisionFor)),
    ...judgeDecisions(ledger, taken, sessions, versions),
    ...judgeFreezing(ledger, versions),
    ...judgeInputs(ledger, exports),
  ];
}

function judgeCall(call, ledger, versions, decisionFor) {
  // A child that was parked takes up an edit even if its caller's part of that edit does not load.
  const loaded = ({ guarantee }, index) => index <= call.version && !(call.below && guarantee === "lax");
  const { guarantee, gates } = versions.findLast(loaded);
  // A fork makes the calls that its original had been about to make, under the workflow as it is by then.
  const fork = ledger.of("fork").find(({ sessionId }) => sessionId === rootOf(call.sessionId));
  const isLifted = fork && versions.slice(call.version, fork.version + 1).some((each) => each.guarantee === "open");
  if (guarantee === "open" || isLifted || !call.paid) return [];
  return gates.flatMap((gate) => {
    const decision = decisionFor(ownerOf(call), gate, call.at);
    const said = (rule, problem) => [
      `${rule}: the payment at ${call.at} in '${call.sessionId}' ${problem} at '${gate}'`,
    ];
    if (!decision?.approves) return said("decision", "had no approval");
    const isVoid = ({ sessionId, askedAt, at }) =>
      sessionId === rootOf(call.sessionId) && askedAt > decision.at && at < call.at;
    if (ledger.of("cancel").some(isVoid)) return said("decision", "came after the cancel of its approval");

    const since = ledger
      .of("call")
      .filter((other) => ownerOf(other) === ownerOf(call) && other.at > decision.at && other.at <= call.at);
    if (usesAmong(since) > Math.max(...since.map(({ version }) => admittedBy(versions[version])))) {
      return said("decision", "was one too many for its approval");
    }
    const changed = differences(call, decision.shown, ledger.of("fork")[0]?.at < call.at);
    return changed.length > 0 ? said("facts", `had another ${changed.join(" and ")} than was shown`) : [];
  });
}

/** Each payment by a model is a use. A script pays each of its parts once in a use. */
function usesAmong(calls) {
  const count = (part) => calls.filter((call) => call.paid && call.part === part).length;
  return count(undefined) + Math.max(count(0), count(1));
}

function admittedBy({ guarantee, calls }) {
  return guarantee === "open" || calls === "unlimited" ? Number.POSITIVE_INFINITY : calls;
}

/** Others may change a mount at any time. What is promised is that the session's own models do not. A fork is
 * another session, but it signs the writes that it takes over with its original's name. */
function differences(call, { facts, claim, prices }, isForked) {
  return [
    ...FACTS.filter((name) => call[name] !== facts[name]),
    ...(call.claim !== undefined && call.claim !== claim ? ["claim"] : []),
    ...(!isForked && call.prices !== prices && call.prices.startsWith(`${rootOf(call.sessionId)} wrote`)
      ? ["price list"]
      : []),
  ];
}

function judgeDecisions(ledger, taken, sessions, versions) {
  const looks = ledger.of("look").filter(({ isOver }) => !isOver);
  const firstLook = ({ sessionId, seq }) => looks.find((look) => look.sessionId === sessionId && look.seq === seq);
  const timesTaken = ({ owner, comment }) =>
    sessions.get(owner).trail.filter(({ reason }) => reason === comment).length;
  const isOwned = versions.every(({ checked }) => checked);
  const isForged = ({ shown: { facts } }) => facts.amount > MOST || (isOwned && facts.checked === "forged");
  return [
    ...taken.filter(({ isLate }) => isLate).map(({ at }) => `decision: the one at ${at} was taken after its deadline`),
    ...taken.filter((each) => timesTaken(each) > 1).map(({ at }) => `decision: the one at ${at} was taken twice`),
    ...looks
      .filter((look) => !isDeepStrictEqual(look.shown, firstLook(look).shown))
      .map(({ at }) => `facts: the look at ${at} showed other facts or evidence than the first at that park`),
    ...looks.filter(isForged).map(({ at }) => `facts: the look at ${at} showed a value that no input may set`),
  ];
}

/** A call that is refused over changed facts shows that they were changed. Before any call, death or edit, none can be. */
function judgeFreezing(ledger, versions) {
  const spent = ledger.entries.find(({ kind }) => kind === "call" || kind === "death");
  return ledger
    .of("blocked")
    .filter(({ reason, at }) => versions.length === 1 && reason.includes("has changed since") && !(spent?.at < at))
    .map(({ at, reason }) => `facts: at ${at}, while an approval was unspent, ${reason}`);
}

/** Each part of an input that was accepted is where people see it. A queued one may be refused later, in the log. */
function judgeInputs(ledger, exports) {
  return exports.flatMap((exported) => {
    const visible = JSON.stringify(exported, (key, value) => (key === "log" ? undefined : value));
    const inputs = ledger.of("input").filter(({ sessionId }) => sessionId === exported.sessionId);
    // A turn that was cancelled before it had passed its input down to a child still has it.
    const opened = JSON.stringify(exported.log.filter(({ relay }) => relay));
    const isKept = (part, isQueued) => visible.includes(part) || (isQueued && opened.includes(part));
    const lost = inputs.filter(({ parts, isQueued }) => !parts.every((part) => isKept(part, isQueued)));
    // A queued start that is refused leaves a turn that ran under no definition.
    const isRefusal = ({ type, definition }) => type === "refused" || (type === "turn" && definition === "");
    const refusals = exported.log.filter(isRefusal).length;
    const excused = new Set(lost.filter(({ isQueued }) => isQueued).slice(0, refusals));
    return lost
      .filter((input) => !excused.has(input))
      .map(
        ({ at, parts }) =>
          `input: the one at ${at} was accepted, and lost '${parts.filter((part) => !visible.includes(part))}'`,
      );
  });
}
