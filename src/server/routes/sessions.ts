import type { SessionQuery } from "../../store/port.js";
import { childrenOf, demand, has, mayDecide, maySee, visibleHead, visibleSession } from "../access.js";
import type { CaseView, DecisionView, FileEntry, Identity, SessionSummary, SessionView } from "../api-types.js";
import { decisionQuery, readQuery, sessionsQuery } from "../bodies.js";
import { HttpError } from "../http-error.js";
import { redactMessage } from "../redaction.js";
import type { App, Services } from "../services.js";

export function routeSessions(app: App, { runtime }: Services): void {
  const { sessions } = runtime;

  /** The part of a query that keeps it to what this person may see. */
  async function scopeOf(identity: Identity, parent: string | undefined): Promise<Partial<SessionQuery>> {
    if (identity.role === "approver") return { decidableBy: identity.name, parentSessionId: parent };
    if (parent !== undefined) return { parentSessionId: (await visibleHead(runtime, identity, parent)).sessionId };
    return { parentSessionId: null, ...(identity.role === "caller" && { principal: identity.name }) };
  }

  async function visibleChildren(identity: Identity, parent: string): Promise<SessionView["children"]> {
    const children: SessionView["children"] = [];
    for (const child of await childrenOf(runtime, parent)) {
      const { sessionId, workflow, status, state, title } = child;
      if (identity.role === "approver" && !(await maySee(runtime, identity, child))) continue;
      children.push({ sessionId, workflow, status, state, title });
    }
    return children;
  }

  async function filesOf(identity: Identity, session: SessionSummary): Promise<FileEntry[]> {
    const files = session.steps === 0 ? [] : await sessions.files(session.sessionId);
    if (identity.role !== "approver") return files;
    const evidence = evidenceFor(identity, session).map((path) => path.replace(/^\//, ""));
    return files.filter(({ path }) => evidence.includes(path));
  }

  /** Evidence may lie outside the session, so a caller is held to the session's own files. */
  async function mayRead(identity: Identity, session: SessionSummary, path: string): Promise<boolean> {
    if (identity.role === "admin" || evidenceFor(identity, session).includes(path)) return true;
    return (await filesOf(identity, session)).some((file) => file.path === path);
  }

  app.get("/v1/decisions", async (c) => {
    const { identity } = c.var;
    demand(identity, "decide");
    const { all, ...query } = readQuery(c.req.query(), decisionQuery);
    const decidableBy = all && identity.role === "admin" ? true : identity.name;
    const page = await sessions.page({ ...query, decidableBy, order: "waiting" });
    return c.json({ decisions: page.sessions.flatMap((session) => decisionOf(identity, session)), next: page.next });
  });

  app.get("/v1/sessions", async (c) => {
    const { status, parent, ...query } = readQuery(c.req.query(), sessionsQuery);
    return c.json(await sessions.page({ ...query, statuses: status, ...(await scopeOf(c.var.identity, parent)) }));
  });

  app.get("/v1/sessions/:id", async (c) => {
    const { identity } = c.var;
    const id = c.req.param("id");
    // Asked first, so that an input which is taken meanwhile shows as one or the other.
    const queued = (await sessions.queued(id)) !== undefined;
    const session = await visibleSession(runtime, identity, id);
    const view: SessionView = {
      ...session,
      queued,
      messages: identity.role === "admin" ? session.messages : session.messages.map(redactMessage),
      children: await visibleChildren(identity, session.sessionId),
      files: await filesOf(identity, session),
      may: actionsOn(identity, session),
    };
    return c.json(view);
  });

  app.get("/v1/sessions/:id/files", async (c) => {
    const { identity } = c.var;
    return c.json({ files: await filesOf(identity, await visibleSession(runtime, identity, c.req.param("id"))) });
  });

  app.get("/v1/sessions/:id/files/:path{.+}", async (c) => {
    const { id, path } = c.req.param();
    const session = await visibleSession(runtime, c.var.identity, id);
    const bytes = (await mayRead(c.var.identity, session, path)) && (await sessions.readFile(id, path));
    if (!bytes) throw new HttpError("not-found", `Session '${id}' has no file '${path}' that you may read.`);
    return new Response(bytes, { headers: attachmentHeaders(path) });
  });

  app.get("/v1/sessions/:id/case", async (c) => {
    demand(c.var.identity, "copy");
    const { sessionId, status } = await visibleHead(runtime, c.var.identity, c.req.param("id"));
    if (status === "running")
      throw new HttpError("conflict", `Session '${sessionId}' is in mid-turn. Let it end first.`);
    const { caseOf } = await import("../../cases/write-case.js");
    const { path, text, fixtures } = await caseOf(runtime, sessionId);
    const encoded = Array.from(fixtures, ([path, bytes]) => ({ path, base64: Buffer.from(bytes).toString("base64") }));
    return c.json({ path, yaml: text, fixtures: encoded } satisfies CaseView);
  });
}

function evidenceFor(identity: Identity, { pending }: SessionSummary): string[] {
  return pending?.channel === "decision" && mayDecide(identity, pending) ? pending.evidence : [];
}

/** None for a session that has moved on since it was listed. */
function decisionOf(identity: Identity, session: SessionSummary): DecisionView[] {
  const { sessionId, workflow, title, principal, pending } = session;
  const allowed = mayDecide(identity, pending);
  if (pending?.channel !== "decision" || !(allowed || identity.role === "admin")) return [];
  return [{ sessionId, workflow, sessionTitle: title, principal, ...pending, mayDecide: allowed }];
}

function actionsOn(
  identity: Identity,
  { status, pending, parentSessionId, steps }: SessionSummary,
): SessionView["may"] {
  const isTopLevel = parentSessionId === undefined;
  const [sends, copies] = [has(identity, "send"), has(identity, "copy") && isTopLevel];
  return {
    decide: mayDecide(identity, pending),
    message: sends && isTopLevel && steps > 0,
    deliver: sends && status === "awaiting_input",
    cancel: sends && isTopLevel && (status === "running" || pending !== undefined),
    fork: copies && steps > 0,
    downloadCase: copies && status !== "running",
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
