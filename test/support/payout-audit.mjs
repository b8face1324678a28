// Holds a store of payout sessions against the ledger of what their witness saw.
import { digest, drive, INVOICE } from "./payout.mjs";

const TRAIL = "screen work check approve settle confirm";
const CHARGES = "audit,courier,fee,goods,label fragile,label paid,payout,postage,receipt,tax,tip,toll,wrapping";
const FILES = {
  "scratchpad/attachments/invoice.txt": INVOICE,
  "scratchpad/copy.txt": INVOICE,
  "scratchpad/note.txt": "40 euros",
  "scratchpad/attachments/fragile.txt": "fragile",
  "scratchpad/attachments/paid.txt": "paid",
};

export function noFindings() {
  return { lost: [], repeated: [], stuck: [], wrong: [] };
}

/**
 * Resumes whatever was interrupted, finishes each session, and says what is amiss. `agent` must report to `ledger`.
 * With `stalls`, a process that has been replaced may still make the one call that it was about to make.
 */
export async function audit(agent, ledger, sessionIds, { stalls = false } = {}) {
  const findings = noFindings();
  await agent.workflow.resume();
  for (const { sessionId } of await agent.sessions.list({ workflow: undefined, statuses: ["running"] })) {
    findings.stuck.push(`${sessionId} is running after a resume`);
  }
  for (const sessionId of sessionIds) {
    await drive(agent.workflow, sessionId, (entry) => ledger.push(entry)).catch((error) =>
      findings.stuck.push(`${sessionId} cannot be finished: ${error}`),
    );
  }

  const entriesOf = new Map(sessionIds.map((sessionId) => [sessionId, []]));
  for (const entry of ledger) entriesOf.get(entry.sessionId?.split("~")[0])?.push(entry);
  for (const [sessionId, entries] of entriesOf) {
    const report = (kind, text) => findings[kind].push(`${sessionId}: ${text}`);
    const ofType = (type) => entries.filter((entry) => entry.type === type);
    const session = await agent.sessions.export(sessionId);
    const family = [session, ...session.children];
    checkEnd(session, report);
    checkAcknowledged(family, ofType("commit"), ofType("told"), report);
    checkEffects(family, ofType("effect"), stalls, report);
    for (const { text, stored, malformation } of ofType("ask")) {
      if (stored && !stalls) report("repeated", `the stored answer '${text}' was asked for again`);
      if (malformation) report("wrong", `in the request for '${text}', ${malformation}`);
    }
  }
  return findings;
}

function checkEnd({ status, trail, variables, files, children }, report) {
  const path = trail.flatMap(({ kind, to }) => (kind === "sub-workflow" ? [] : to)).join(" ");
  if (status !== "completed" || path !== TRAIL) report("wrong", `it is ${status} after ${path}`);
  const statuses = children.map((child) => child.status).join();
  if (statuses !== "completed,completed,completed") report("wrong", `its children are ${statuses}`);
  for (const [name, value] of Object.entries({ total: 40, tracking: "T-1", reference: "B-9" })) {
    if (variables[name]?.value !== value) report("lost", `the variable ${name} is not ${value}`);
  }
  if (files.length !== Object.keys(FILES).length) report("wrong", `it has ${files.length} files`);
  for (const { path, base64 } of files) {
    if (Buffer.from(base64, "base64").toString() !== FILES[path]) report("lost", `the file ${path} has changed`);
  }
}

function checkAcknowledged(family, commits, told, report) {
  for (const { sessionId, from, to, digest: written } of commits) {
    const log = family.find((member) => member.sessionId === sessionId)?.log ?? [];
    if (digest(log.slice(from, to)) !== written) report("lost", `records ${from} to ${to} of ${sessionId} are gone`);
  }
  for (const { input, digest: outcome } of told) {
    const last = told.findLast((entry) => entry.input === input);
    if (last.digest !== outcome) report("lost", `input ${input} has had two outcomes`);
  }
}

function checkEffects(family, effects, stalls, report) {
  const calls = family.flatMap(({ log }) => hostCalls(log));
  const charges = calls.flatMap(({ tool, what }) => (tool === "charge" ? what : [])).sort();
  if (charges.join() !== CHARGES) report("wrong", `it charged for ${charges}`);

  for (const { tool, what, result } of calls) {
    const runs = effects.filter((effect) => effect.what === what);
    const unknown = tool === "charge" && /outcome is unknown/.test(result?.text);
    if (new Set(runs.map(({ key }) => key)).size > 1) report("repeated", `'${what}' ran under two keys`);
    if (tool === "charge" && runs.length > 1) report("repeated", `'${what}' was charged ${runs.length} times`);
    if (!unknown && result?.text !== `${tool}d ${what}`) report("wrong", `'${what}' was answered: ${result?.text}`);
    if (!unknown && runs.length === 0) report("wrong", `'${what}' is said to have run, and did not`);
  }
  for (const { what, intended, finished } of effects) {
    if (!intended) report("wrong", `'${what}' started before its intent was stored`);
    if (finished && !stalls) report("repeated", `'${what}' ran although its result was stored`);
  }
  if (new Set(effects.flatMap(({ stamp }) => stamp ?? [])).size > 1)
    report("wrong", "a replay had another clock or seed");
}

/** Each call of a host tool in a log, whoever made it, with its result. */
function hostCalls(log) {
  const made = log.flatMap((record) => {
    if (record.type === "answer") return (record.calls ?? []).map(({ id, name, args }) => ({ id, tool: name, args }));
    return record.made ? { id: record.id, ...record.made } : [];
  });
  return made
    .filter(({ tool }) => tool === "charge" || tool === "reserve")
    .map(({ id, tool, args }) => ({
      tool,
      what: args.what,
      result: log.find((record) => record.type === "result" && record.id === id),
    }));
}
