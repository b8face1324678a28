// Finding and reading sessions, their files and their decisions; and cancelling, forking and copying one.

import { createHash } from "node:crypto";
import { z } from "zod";
import { InvalidInputError } from "../../base/errors.js";
import type { Runtime } from "../../sdk/runtime.js";
import type { Identity } from "../../sdk/server-options.js";
import type { QueuedInputSummary, SessionDetail } from "../../sdk/sessions.js";
import type { HistoryMessage } from "../../session/history.js";
import type { SessionSummary } from "../../session/views.js";
import type { SessionQuery } from "../../store/port.js";
import {
  canDecide,
  childrenOf,
  demand,
  has,
  maySee,
  principalOf,
  startedHead,
  visibleHead,
  visibleSession,
} from "../access.js";
import { HttpError } from "../http-error.js";
import { route } from "../route.js";
import { mayReadFile, seesAll } from "../visibility.js";
import { locationOf } from "./inputs.js";
import { openObject, outcome, pendingDecision, STATUSES, sessionSummary } from "./session-schemas.js";

const LONGEST_PAGE = 200;

const text = z.string();
const optionalText = z.string().optional();

const pageQuery = z.strictObject({
  workflow: optionalText,
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .transform((limit) => Math.min(limit, LONGEST_PAGE))
    .default(50)
    .describe(`No page is longer than ${LONGEST_PAGE}.`),
  cursor: optionalText.describe("The next of the page before."),
});

const file = z.object({ path: text, size: z.int() });

const decision = pendingDecision.and(
  z.object({
    sessionId: text,
    workflow: text,
    sessionTitle: optionalText,
    principal: optionalText,
    mayDecide: z.boolean(),
  }),
);

const session = sessionSummary.and(
  z.object({
    queued: z.boolean().describe("An input that got 202 has not been taken yet, so the rest does not show it."),
    queuedInputs: z.array(openObject<QueuedInputSummary>()).describe("Those inputs, oldest first."),
    messages: z.array(openObject<HistoryMessage>()),
    children: z.array(
      z.object({ sessionId: text, workflow: text, status: z.enum(STATUSES), state: text, title: optionalText }),
    ),
    files: z.array(file),
    may: z.record(
      z.enum(["decide", "message", "deliver", "cancel", "fork", "retry", "settle", "downloadCase"]),
      z.boolean(),
    ),
  }),
);

export type FileEntry = z.output<typeof file>;
export type DecisionView = z.output<typeof decision>;
export type SessionView = z.output<typeof session>;

export const sessionRoutes = [
  route(
    "GET /v1/decisions",
    {
      id: "listDecisions",
      summary: "The decisions that you may make, oldest first",
      needs: "listDecisions",
      shows: "decisions",
      query: pageQuery.extend({ all: z.stringbool().default(false).describe("For admins: other people's too.") }),
      answers: { 200: z.object({ decisions: z.array(decision), next: optionalText }) },
    },
    async ({ identity, query: { all, ...query } }, { runtime }) => {
      const decidableBy = identity.role === "viewer" || (all && identity.role === "admin") ? true : namesOf(identity);
      const { sessions, next } = await runtime.sessions.page({ ...query, decidableBy, order: "waiting" });
      return { decisions: sessions.flatMap((session) => decisionOf(identity, session)), next };
    },
  ),

  route(
    "GET /v1/sessions",
    {
      id: "listSessions",
      summary: "The sessions that you may see, newest first",
      needs: "follow",
      shows: "sessions",
      query: pageQuery.extend({
        status: text
          .transform((list) => list.split(","))
          .pipe(z.array(z.enum(STATUSES)))
          .optional()
          .describe(`Any of ${STATUSES.join(", ")}, with commas between.`),
        parent: optionalText.describe("Lists the children of this session, in place of top-level sessions."),
        principal: optionalText.describe("Who started it."),
        q: optionalText.describe("Words of the id, the title or a variable's short text. The last may be cut short."),
        attention: z.stringbool().optional().describe("Only sessions that need someone."),
      }),
      answers: { 200: z.object({ sessions: z.array(sessionSummary), next: optionalText }) },
    },
    async ({ identity, query: { status, parent, q, ...query } }, { runtime }) => {
      // An end user could otherwise guess at variables that they are not shown.
      if (q || query.attention) demand(identity, "search");
      return runtime.sessions.page({
        ...query,
        search: q,
        statuses: status,
        ...(await scopeOf(runtime, identity, parent)),
      });
    },
  ),

  route(
    "POST /v1/erase",
    {
      id: "erase",
      summary: "List, or with confirm delete, every session in which a variable has had a value",
      needs: "operate",
      body: z.strictObject({ variable: text, value: z.union([text, z.number()]), confirm: z.boolean().optional() }),
      answers: {
        200: z.object({
          erased: z.boolean(),
          sessions: z.array(text),
          kept: z.array(z.object({ sessionId: text, reason: text })),
          remains: optionalText.describe("What is left in the store's files, if anything."),
        }),
      },
    },
    ({ body }, { runtime }) => runtime.sessions.erase(body),
  ),

  route(
    "GET /v1/sessions/:id",
    { id: "getSession", summary: "A session", needs: "follow", shows: "session", answers: { 200: session } },
    async ({ identity, params: { id } }, { runtime }) => {
      // Asked first, so that an input which is taken meanwhile shows as one or the other.
      const queuedInputs = await runtime.sessions.queuedInputs(id);
      const session = await visibleSession(runtime, identity, id);
      return {
        ...session,
        queued: queuedInputs.length > 0,
        queuedInputs,
        children: await visibleChildren(runtime, identity, id),
        files: await filesOf(runtime, identity, session),
        may: actionsOn(identity, session),
      };
    },
  ),

  route(
    "GET /v1/sessions/:id/files",
    {
      id: "listFiles",
      summary: "A session's files",
      needs: "follow",
      shows: "files",
      answers: { 200: z.object({ files: z.array(file) }) },
    },
    async ({ identity, params: { id } }, { runtime }) => ({
      files: await filesOf(runtime, identity, await visibleSession(runtime, identity, id)),
    }),
  ),

  route(
    "GET /v1/sessions/:id/files/:path",
    {
      id: "getFile",
      summary: "A file, or evidence",
      needs: "follow",
      shows: "files",
      answers: { 200: "application/octet-stream" },
    },
    async ({ identity, params: { id, path } }, { runtime }) => {
      const session = await visibleSession(runtime, identity, id);
      const inSession = (await filesOf(runtime, identity, session)).some((file) => file.path === path);
      const bytes = mayRead(identity, session, path, inSession) && (await runtime.sessions.readFile(id, path));
      if (!bytes) throw new HttpError("not-found", `Session '${id}' has no file '${path}' that you may read.`);
      return new Response(bytes as Uint8Array<ArrayBuffer>, { headers: attachmentHeaders(path) });
    },
  ),

  route(
    "GET /v1/sessions/:id/case",
    {
      id: "getCase",
      summary: "A session as a test case, with paths from the workflow's tests/ folder",
      needs: "inspect",
      answers: { 200: z.object({ path: text, yaml: text, fixtures: z.array(z.object({ path: text, base64: text })) }) },
    },
    async ({ identity, params: { id } }, { runtime }) => {
      const { status } = await visibleHead(runtime, identity, id);
      if (status === "running") throw new HttpError("conflict", `Session '${id}' is in mid-turn. Let it end first.`);
      const { caseOf } = await import("../../cases/write-case.js");
      const { path, text, fixtures } = await caseOf(runtime, id);
      const encoded = Array.from(fixtures, ([path, bytes]) => ({
        path,
        base64: Buffer.from(bytes).toString("base64"),
      }));
      return { path, yaml: text, fixtures: encoded };
    },
  ),

  route(
    "POST /v1/sessions/:id/cancel",
    { id: "cancel", summary: "Cancel a session", needs: "send", shows: "session", answers: { 200: outcome } },
    async ({ identity, params: { id } }, { runtime }) => {
      await visibleHead(runtime, identity, id);
      return runtime.cancel(id, { by: principalOf(identity) });
    },
  ),

  route(
    "POST /v1/sessions/:id/settle",
    {
      id: "settle",
      summary: "Record what became of a call whose outcome is unknown",
      needs: "operate",
      body: z.strictObject({
        call: text.describe("An id from the session's unsettled calls."),
        done: z.boolean().describe("Whether it took effect."),
        result: optionalText.describe("What it would have answered."),
      }),
      answers: { 200: sessionSummary },
    },
    async ({ identity, params: { id }, body }, { runtime }) => {
      await startedHead(runtime, identity, id);
      return runtime.settle(id, { ...body, by: identity.name });
    },
  ),

  route(
    "POST /v1/sessions/:id/fork",
    {
      id: "fork",
      summary: "Make a new session from a step. One made in mid-turn carries on by itself",
      needs: "operate",
      headers: z.object({ "Idempotency-Key": optionalText.describe("A repeat gives the first fork, and makes none.") }),
      body: z.strictObject({ at: z.int().min(1).describe("The last step to keep."), sessionId: optionalText }),
      answers: { 201: sessionSummary },
    },
    async ({ identity, params: { id }, headers, body, http }, { runtime, engine }) => {
      await startedHead(runtime, identity, id);
      const fork = await forkOnce(runtime, id, { ...body, principal: identity.name }, headers["Idempotency-Key"]);
      if (fork.status === "running") await engine.run(fork.sessionId);
      http.status(201);
      http.header("Location", locationOf(fork.sessionId));
      return fork;
    },
  ),
];

/** The key names the fork, unless the caller does, so that a repeat finds the first in its way. */
async function forkOnce(
  runtime: Runtime,
  from: string,
  options: { at: number; sessionId?: string; principal: string },
  key: string | undefined,
): Promise<SessionSummary> {
  if (key === undefined) return runtime.fork(from, options);
  const { at, principal } = options;
  const hash = createHash("sha256").update(JSON.stringify([principal, key, from, at]));
  const sessionId = options.sessionId ?? hash.digest("hex").slice(0, 32);
  try {
    return await runtime.fork(from, { ...options, sessionId });
  } catch (error) {
    const found = await runtime.sessions.get(sessionId);
    if (found?.forkedFrom?.sessionId !== from || found.forkedFrom.step !== at) throw error;
    const { messages: _, ...summary } = found;
    return summary;
  }
}

/** The part of a query that keeps it to what this person may see. */
async function scopeOf(
  runtime: Runtime,
  identity: Identity,
  parent: string | undefined,
): Promise<Partial<SessionQuery>> {
  if (identity.role === "approver") return { askedOf: namesOf(identity), parentSessionId: parent };
  if (identity.role === "user") {
    if (parent !== undefined) throw new InvalidInputError("A user is shown no child sessions. Leave out 'parent'.");
    return { principal: principalOf(identity), workflow: identity.workflow, parentSessionId: null };
  }
  if (parent !== undefined) return { parentSessionId: (await visibleHead(runtime, identity, parent)).sessionId };
  return { parentSessionId: null, ...(identity.role === "caller" && { principal: identity.name }) };
}

function namesOf({ name, groups = [] }: Identity): string[] {
  return [name, ...groups];
}

async function visibleChildren(runtime: Runtime, identity: Identity, parent: string): Promise<SessionView["children"]> {
  const children: SessionView["children"] = [];
  for (const child of await childrenOf(runtime, parent)) {
    const { sessionId, workflow, status, state, title } = child;
    if (identity.role !== "caller" && !(await maySee(runtime, identity, child))) continue;
    children.push({ sessionId, workflow, status, state, title });
  }
  return children;
}

async function filesOf(runtime: Runtime, identity: Identity, session: SessionDetail): Promise<FileEntry[]> {
  const files = session.steps === 0 ? [] : await runtime.sessions.files(session.sessionId);
  return files.filter(({ path }) => mayRead(identity, session, path, true));
}

/** Evidence may lie outside the session's own files. */
function mayRead(identity: Identity, session: SessionDetail, path: string, inSession: boolean): boolean {
  const { pending, messages } = session;
  const bringing = messages.filter(({ files }) => files?.some((file) => file.path === path));
  const attached = bringing.some(({ sender }) => sender === undefined);
  if (pending?.channel !== "decision" || !canDecide(identity, session)) {
    return mayReadFile(identity.role, path, { inSession, attached });
  }
  const handedIn = bringing.length > 0 || pending.received?.some(({ files }) => files.includes(path));
  const evidence = pending.evidence.includes(path) || pending.evidence.includes(`/${path}`);
  return mayReadFile(identity.role, path, { inSession, attached, handedIn, evidence });
}

/** None for a session that has moved on since it was listed. */
function decisionOf(identity: Identity, session: SessionSummary): DecisionView[] {
  const { sessionId, workflow, title, principal, pending } = session;
  const allowed = canDecide(identity, session);
  if (pending?.channel !== "decision" || !(allowed || seesAll(identity.role))) return [];
  return [{ sessionId, workflow, sessionTitle: title, principal, ...pending, mayDecide: allowed }];
}

function actionsOn(identity: Identity, session: SessionSummary): SessionView["may"] {
  const { status, pending, parentSessionId, steps } = session;
  const isTopLevel = parentSessionId === undefined;
  return {
    decide: canDecide(identity, session),
    message: has(identity, "talk") && isTopLevel && steps > 0,
    deliver: has(identity, "send") && status === "awaiting_input",
    cancel: has(identity, "send") && isTopLevel && (status === "running" || pending !== undefined),
    fork: has(identity, "operate") && isTopLevel && steps > 0,
    retry:
      has(identity, "operate") && isTopLevel && (status === "failed" || status === "rejected") && session.state !== "",
    settle: has(identity, "operate") && status !== "running" && session.unsettled !== undefined,
    downloadCase: has(identity, "inspect") && isTopLevel && status !== "running",
  };
}

/** Whatever the file holds, a browser saves it and never shows it. */
function attachmentHeaders(path: string): Record<string, string> {
  const name = path.slice(path.lastIndexOf("/") + 1);
  const plain = name.replace(/[^\w.-]/g, "_");
  const exact = Buffer.from(name).toString("hex").replace(/../g, "%$&");
  return {
    "Content-Type": "application/octet-stream",
    "Content-Disposition": `attachment; filename="${plain}"${plain === name ? "" : `; filename*=UTF-8''${exact}`}`,
  };
}
