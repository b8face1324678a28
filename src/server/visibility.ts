// What each role may see. Every route, stream and MCP answer goes through this table. An admin and a viewer see
// everything; anyone else sees only what is listed, so a new field or event is hidden from them until it is added here.
import { areaOf } from "../policy/paths.js";
import type { Role } from "../sdk/server-options.js";
import { SENDER } from "../session/deciders.js";
import { INTERPRETER_TOOLS } from "../spec/tool-names.js";
import type { Catalog } from "./catalog.js";
import { type ErrorCode, HttpError, PublicError } from "./http-error.js";

export interface Audience {
  role: Role;
  catalog: Pick<Catalog, "find">;
  /** For events: the workflow of their session. */
  workflow?: string;
}

type Fields = Record<string, unknown>;

/** Gives what the audience may see of an object, or nothing. */
type Rule = (value: Fields, audience: Audience) => Fields | undefined;

interface Row {
  /** The fields that every role sees, an end user too. */
  everyone?: string;
  /** The fields that a caller and an approver see as well. */
  trusted?: string;
  /** The fields that hold an object, or a list of objects, with a rule of its own. */
  nested?: Record<string, Rule>;
  /** The same, for fields that an end user does not see. */
  trustedNested?: Record<string, Rule>;
}

/** Their results can be the text of a skill's script. */
const FILE_READERS: ReadonlySet<unknown> = new Set(["read_file", "grep", ...INTERPRETER_TOOLS]);
const WITHHELD = "(Only an admin is shown this result.)";

// Sessions

const transition = row({ everyone: "to description type" });
const QUESTION = "seq resumeAt title instructions evidence call summary decider";
const PARK = `${QUESTION} state child reason approvers approvals facts received`;

const ownPending = row({ everyone: `channel parkedAt ${QUESTION}`, nested: { transitions: transition } });
const otherPending = row({
  everyone: "channel parkedAt",
  trusted: PARK,
  trustedNested: { transitions: transition },
});

/** A user is shown the question if it is put to them, and otherwise only that the session waits. */
const pending = choose(({ approvers }, { role }) =>
  role === "user" && Array.isArray(approvers) && approvers.includes(SENDER) ? ownPending : otherPending,
);

const decision = row({
  trusted: `channel parkedAt ${PARK} sessionId workflow sessionTitle principal mayDecide`,
  nested: { transitions: transition },
});

const message = choose((said, { role }) => {
  if (role !== "user") return withholding(row({ trusted: "role text files sender toolCalls tool id note" }));
  const isTheirs = said.role === "user" && said.sender === undefined;
  return isTheirs || (said.role === "assistant" && said.text) ? row({ everyone: "role text files" }) : hidden;
});

const file = row({ everyone: "path size" });

/** A session's summary, its view, and the outcome of a turn. */
const session = row({
  everyone: "sessionId workflow status kind reply parkedChannel queued retryAt createdAt updatedAt may",
  trusted:
    "state attention title terminal disposition steps variables returns rejected issues unanswered cause usage principal parentSessionId forkedFrom",
  nested: {
    pending,
    messages: message,
    files: file,
    exit: row({ everyone: "success", trusted: "code reason" }),
  },
  trustedNested: {
    // Whoever approved a call must be able to learn that it may have failed.
    unsettled: choose((_, { role }) => (role === "approver" ? row({ trusted: "tool startedAt" }) : hidden)),
    queuedInputs: row({ trusted: "type message principal sentAt" }),
    trail: row({ trusted: "to kind reason by workflow status ts" }),
    children: row({ trusted: "sessionId workflow status state title" }),
  },
});

// Events

const EVENT = "type ts seq sessionId step live";
const CALL = "state callId tool";
const shownAs = ({ everyone = "", ...rest }: Row): Rule => row({ everyone: `${EVENT} ${everyone}`, ...rest });
const trusted = (fields: string): Rule => unlessUser(shownAs({ trusted: fields }));

/** A state that the workflow no longer has may have been a grader, and is treated as one. */
function inStates(types: string[], rule: Rule): Rule {
  return choose(({ state, origin }, { catalog, workflow = "" }) => {
    const type = catalog.find(workflow)?.machine.states.get(String(state))?.type ?? "";
    return !origin && types.includes(type) ? rule : hidden;
  });
}

/** A user is told only that the text so far is void, and only where the agent is speaking to them. */
function aboutModel(fields: string): Rule {
  const rule = shownAs({ trusted: fields });
  return choose((_, { role }) => (role === "user" ? inStates(["agent", "human"], rule) : rule));
}

const EVENTS: Record<string, Rule> = {
  "turn-start": shownAs({ trusted: "workflow disposition" }),
  "turn-end": shownAs({ everyone: "kind", trusted: "state code reason unanswered" }),
  "turn-deferred": shownAs({ everyone: "retryAt", trusted: "state cause" }),
  message: choose(({ sender }) => (sender ? trusted("text files sender") : shownAs({ everyone: "text files" }))),
  "agent-text": shownAs({ everyone: "text", trusted: "state" }),
  "park-message": shownAs({ everyone: "text", trusted: "state" }),
  "agent-text-delta": inStates(["agent", "human"], shownAs({ everyone: "text", trusted: "state" })),
  parked: shownAs({ everyone: "channel", trusted: "state", nested: { pending } }),
  "firing-refused": shownAs({ trusted: "reason" }),
  "model-start": aboutModel("state model purpose"),
  "model-retry": aboutModel("state model reason delayMs"),
  "model-fallback": aboutModel("state from to reason"),

  note: trusted("kind text"),
  "state-enter": trusted("state"),
  "state-leave": trusted("state"),
  advance: trusted("from to kind reason"),
  "state-error-routed": trusted("state to reason"),
  "workflow-reset": trusted("from to reason"),
  raised: trusted("state code reason"),
  decided: trusted("state to by comment"),
  confirmation: trusted(`${CALL} answer by comment args`),
  delivered: trusted("state trigger"),
  "variables-set": trusted("state names"),
  "title-set": trusted("title"),
  "tool-called": inStates(["agent"], trusted(`${CALL} args`)),
  "tool-blocked": inStates(["agent"], trusted(`${CALL} args rule reason`)),
  "tool-result": inStates(["agent"], withholding(trusted(`${CALL} status text`))),
  "code-start": trusted("state script"),
  "code-result": trusted("state status durationMs reason"),
  "grader-start": trusted("state"),
  "grader-result": trusted("state status durationMs reason"),
  "hook-result": trusted("state phase script verdict reason"),
  "sub-workflow-start": trusted("state workflow childSessionId"),
  "sub-workflow-result": trusted("state workflow childSessionId status"),
  "model-usage": trusted("state model inputTokens outputTokens cacheReadTokens cacheCreationTokens costUsd"),
  summarised: trusted("state messages"),
  forked: trusted("from at"),
};

const event = choose(({ type }) => EVENTS[String(type)] ?? hidden);
const steps = row({
  everyone: "lastEventId",
  nested: { steps: row({ everyone: "step ts", trusted: "state", nested: { events: event } }) },
});

// Workflows

const STATE = "slug type title onError timeout";

/** A grader's summary, and what its transitions say, are its criteria. */
const state = choose(({ type }) =>
  type === "grader"
    ? row({ trusted: STATE, nested: { transitions: row({ trusted: "to" }) } })
    : row({ trusted: `${STATE} summary`, nested: { transitions: transition } }),
);

const workflow = row({
  trusted: "slug title disabled status guarantees",
  nested: {
    triggers: row({
      trusted: "id entry description requires accepts returns schedule timezone nextAt connection webhook warnings",
    }),
    states: state,
    diagnostics: hidden,
  },
});

const TABLE = {
  identity: row({ everyone: "name role groups workflow" }),
  userToken: row({ trusted: "token expiresAt" }),
  workflow,
  workflows: row({ nested: { workflows: workflow } }),
  session,
  sessions: row({ everyone: "next", nested: { sessions: session } }),
  decisions: row({ trusted: "next", nested: { decisions: decision } }),
  files: row({ nested: { files: file } }),
  event,
  steps: (answer, audience) => steps(answer, { ...audience, workflow: String(answer.workflow) }),
  /** It is made of events that have been through this table as a user's. */
  chat: row({ everyone: "messages status" }),
} satisfies Record<string, Rule>;

export type Kind = keyof typeof TABLE;

export function seesAll(role: Role): boolean {
  return role === "admin" || role === "viewer";
}

/** What the audience may see of a value. The type is that of the whole, from which any field may now be missing. */
export function shown<Value extends object>(kind: Kind, value: Value, audience: Audience): Value | undefined {
  return seesAll(audience.role) ? value : (TABLE[kind](value as Fields, audience) as Value | undefined);
}

/** How a file comes to be within someone's reach. */
export interface FileReach {
  inSession?: boolean;
  /** The session's sender attached it. */
  attached?: boolean;
  /** It is evidence for a decision that this person may make now. */
  evidence?: boolean;
  /** Anyone handed it in, and this person may decide now. */
  handedIn?: boolean;
}

export function mayReadFile(role: Role, path: string, reach: FileReach): boolean {
  const { inSession = false, attached = false, evidence = false, handedIn = false } = reach;
  if (seesAll(role)) return true;
  if (role === "approver") return evidence || handedIn;
  // The runtime keeps the conversation and long results there, whole, with what the rules above withhold.
  if (areaOf(path.replace(/^\/+/, "")) === "read-only") return false;
  return evidence || (role === "caller" ? inSession : attached);
}

const TOLD_TO_USERS: Partial<Record<ErrorCode, string>> = {
  forbidden: "That is not yours to change or to decide.",
  "not-found": "There is no such conversation or file.",
  conflict: "The conversation cannot take that as it stands now. Load it again.",
  "invalid-input":
    "That was refused. Check the conversation's id, the names of the files and the choice that you made.",
  "too-large": "That is too large. Send something shorter.",
};

/** A refusal may name a state, a variable or an approver, so a user is given its words only if it says that they may be. */
export function shownError(role: Role | undefined, error: HttpError): HttpError {
  if (role !== "user" || error instanceof PublicError) return error;
  return new HttpError(error.code, TOLD_TO_USERS[error.code] ?? "The service cannot answer now. Try again shortly.");
}

function row({ everyone = "", trusted = "", nested = {}, trustedNested = {} }: Row): Rule {
  const forUsers = { names: everyone.split(" "), rules: Object.entries(nested) };
  const forTrusted = {
    names: `${everyone} ${trusted}`.split(" "),
    rules: Object.entries({ ...nested, ...trustedNested }),
  };
  return (value, audience) => {
    const { names, rules } = audience.role === "user" ? forUsers : forTrusted;
    const seen: Fields = {};
    for (const name of names) {
      if (value[name] !== undefined) seen[name] = value[name];
    }
    for (const [name, rule] of rules) {
      const inner = value[name] as Fields | Fields[] | undefined;
      const kept = Array.isArray(inner)
        ? inner.flatMap((item) => rule(item, audience) ?? [])
        : inner && rule(inner, audience);
      if (kept) seen[name] = kept;
    }
    return seen;
  };
}

function hidden(): undefined {}

function choose(ruleFor: (value: Fields, audience: Audience) => Rule): Rule {
  return (value, audience) => ruleFor(value, audience)(value, audience);
}

function unlessUser(rule: Rule): Rule {
  return choose((_, { role }) => (role === "user" ? hidden : rule));
}

function withholding(rule: Rule): Rule {
  return (value, audience) => rule(FILE_READERS.has(value.tool) ? { ...value, text: WITHHELD } : value, audience);
}
