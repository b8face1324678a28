// npm run test:mutants -- [rule…]
// Takes each rule out of a copy of the source in turn, and fails unless the hostile driver then finds a violation.
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { playApart } from "./processes.mjs";

const MOST_HISTORIES = 6_000;

/** By rule, each file under src/ that enforces it, the text there, and what takes its place. */
const OF_APPROVALS = {
  "only-an-approval-counts": [
    ["spec/routes.ts", 'if (type !== "human") return true;', "return true;"],
    ["session/guarantees.ts", "!passage.approval.refuses", "true"],
  ],
  "held-from-the-log": [["session/guarantees.ts", "return broken(machine, guarantee, milestone);", "continue;"]],
  "spent-once": [["session/guarantees.ts", "uses.size >= calls", "false"]],
  "spent-by-children": [["runtime/calls/effects.ts", 'tellCallers(turn, progress, "spend");', ""]],
  "frozen-for-a-model": [
    ["runtime/calls/effects.ts", "names.length > 0 ? refuseFrozen(names) : undefined", "undefined"],
  ],
  "frozen-evidence": [["runtime/turn.ts", "return this.frozen().files.has(path);", "return false;"]],
  "frozen-mount": [["runtime/turn.ts", "turn.frozen().files).length > 0", "turn.frozen().files).length < 0"]],
  "frozen-for-a-delivery": [["session/admit-input.ts", /if \(frozen\.length > 0\)/g, "if (false)"]],
  "frozen-for-a-firing": [["session/admit-input.ts", "thawed(arrival, offer).length > 0", "false"]],
  "frozen-in-a-child": [["session/guarantees.ts", "session.parent?.approved", "false"]],
  "void-once-changed": [["session/approvals.ts", "shown.changed ??= changed", ""]],
  "void-once-a-mount-changed": [["session/fold.ts", "shown.changed ??= record.path", ""]],
  "evidence-as-at-the-park": [["runtime/care/session-files.ts", "if (copy !== undefined)", "if (false)"]],
  "no-approval-in-a-fork": [["session/fold.ts", /voidApprovals\(session\);\s+forget/, "forget"]],
  "void-on-cancel": [
    ["session/fold.ts", /if \(.*\) voidApprovals\(session\);/, ""],
    ["session/admit-input.ts", "session.askedPerson && isCancellation(ending)", "false"],
  ],
  "seq-after-the-first": [["session/misdirected-input.ts", "counts.decisions <= 1", "true"]],
  "no-late-decision": [["session/misdirected-input.ts", "Date.parse(pending.resumeAt) <= sentAt", "false"]],
  "typed-and-owned-values": [
    ["session/offer.ts", /(export function offerIssues\(.*?\): Issue\[\] \{)/s, "$1 return [];"],
  ],
  "kept-at-a-decision": [["session/admit-input.ts", "...(bringsMore ? kept : []),", ""]],
  "stored-result": [
    ["runtime/calls/effects.ts", 'return outcome === "not-done" &&', 'return outcome !== "unknown" &&'],
  ],
  "outcome-unknown": [["runtime/calls/effects.ts", 'return outcome === "not-done" &&', 'return outcome !== "done" &&']],
  "same-idempotency-key": [["runtime/calls/effects.ts", "progress.effect?.idempotencyKey ??", ""]],
  "other-arguments-are-another-run": [["session/effects.ts", "? run : attempt.id", "? attempt.id : attempt.id"]],
};

const OF_RULES = {
  "a-yes-is-asked-for": [["runtime/calls/rules.ts", "if (!confirm) return undefined;", "return undefined;"]],
  "no-yes-for-a-script": [["runtime/calls/rules.ts", "if (!confirm) return", "if (!confirm || !canWait(call)) return"]],
  "rules-bind-children": [["runtime/calls/rules.ts", "caller ? isRuled(caller.turn, tool)", "caller ? false"]],
  "only-its-decider": [["session/admit-confirmation.ts", "mayDecide(pending, decision, session.principal)", "true"]],
  "different-people": [["session/admit-confirmation.ts", 'approvals?.by.includes(by ?? "")', "false"]],
  "other-arguments-are-asked-again": [
    ["session/confirmation.ts", "{ approvals: [approval] }", "{ approvals: [...approvals, approval] }"],
  ],
  "a-yes-after-the-park": [["session/admit-input.ts", "wasShown && isYes", "isYes"]],
  "counted-in-the-commit": [
    ["runtime/calls/rules.ts", "return limited.refusals[counting.exceeded ?? -1];", "return undefined;"],
  ],
  "counted-unless-undone": [["runtime/calls/rules.ts", "cleared?.counted && didNothing", "cleared?.counted"]],
};
const MUTANTS = { ...OF_APPROVALS, ...OF_RULES };

function mutatedFiles(rule) {
  return (MUTANTS[rule] ?? []).map(([path, text, replacement]) => {
    const source = readFileSync(join("src", path), "utf8");
    const mutated = source.replace(text, replacement);
    if (mutated === source) throw new Error(`src/${path} no longer holds ${text}. Update the mutant '${rule}'.`);
    return [path, mutated];
  });
}

/** With no rule, the source as it is. */
async function buildWithout(rule, root) {
  cpSync("src", join(root, "src"), { recursive: true });
  for (const [path, source] of mutatedFiles(rule)) writeFileSync(join(root, "src", path), source);
  await build({
    absWorkingDir: root,
    entryPoints: { index: "src/index.ts", "sandbox-worker": "src/sandbox/worker.ts" },
    outdir: "dist",
    bundle: true,
    packages: "external",
    splitting: true,
    format: "esm",
    platform: "node",
    logLevel: "error",
  });
  return join(root, "dist/index.js");
}

const rules = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MUTANTS);
if (!rules.every((rule) => Object.hasOwn(MUTANTS, rule))) {
  console.error(`Usage: npm run test:mutants -- [${Object.keys(MUTANTS).join("|")}]…`);
  process.exit(2);
}

// One that no longer applies is named before any is played.
rules.forEach(mutatedFiles);

const root = mkdtempSync(join(tmpdir(), "archmax-mutants-"));
try {
  cpSync("package.json", join(root, "package.json"));
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  const needed = new Map();
  for (const rule of rules) {
    const target = Object.hasOwn(OF_RULES, rule) ? "rules" : "approvals";
    const played = await playApart(await buildWithout(rule, root), {
      target,
      seed: 1,
      histories: MOST_HISTORIES,
      enough: 1,
    });
    const [violation] = played.violations;
    console.log(
      `${violation ? "caught" : "MISSED"} ${rule}, in ${played.figures.histories} histories. ${violation ?? ""}`,
    );
    if (!violation) process.exitCode = 1;
    needed.set(target, Math.max(needed.get(target) ?? 0, played.figures.histories));
  }
  // A violation counts against a mutant only if the same histories have none without it.
  const whole = await buildWithout(undefined, root);
  for (const [target, histories] of needed) {
    const { violations } = await playApart(whole, { target, seed: 1, histories });
    console.log(`With every rule in place: ${violations.length} violations in ${histories} histories of ${target}.`);
    for (const violation of violations) console.log(`  ${violation}`);
    if (violations.length > 0) process.exitCode = 1;
  }
} finally {
  rmSync(root, { recursive: true });
}
