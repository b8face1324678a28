import { Cron, CronPattern } from "croner";
import { messageOf } from "../base/errors.js";
import { checkSignature } from "./check-signature.js";
import type { Report } from "./diagnostics.js";
import type { Machine, Trigger } from "./machine.js";
import { isVariableName, parseValuePath } from "./references.js";
import { triggerSchema, type WorkflowDocument } from "./schema.js";
import { didYouMean } from "./suggest.js";

export function checkTriggers(machine: Machine, document: WorkflowDocument, report: Report): void {
  checkTimezone(machine.settings.timezone, ["settings", "timezone"], report);
  for (const [slug, state] of Object.entries(document.states)) {
    for (const id of Object.keys(state?.triggers ?? {})) {
      const here: Report = (severity, path, message) =>
        report(severity, ["states", slug, "triggers", id, ...path], message);
      const trigger = machine.triggers.get(id);
      if (trigger?.entry === slug) {
        checkDeclaration(trigger, here);
        checkAccepts(machine, trigger, here);
      } else here("error", [], `The trigger '${id}' is declared on both '${trigger?.entry}' and '${slug}'. Keep one.`);
    }
  }
}

/** Only an input sets what a trigger accepts, so nothing may count on a state to. */
function checkAccepts({ triggers, variableOwners }: Machine, { accepts, requires }: Trigger, report: Report): void {
  checkSignature(accepts, ["accepts"], report);
  for (const [index, { name }] of accepts.entries()) {
    const lists = (entries: Trigger["requires"]): boolean => entries.some((entry) => entry.name === name);
    const returning = [...triggers.values()].find(({ returns }) => lists(returns));
    const clash = [
      (name === "title" || name === "trigger") && "it is the runtime's own",
      lists(requires) && "the trigger requires it already",
      returning && `the trigger '${returning.id}' returns it`,
      variableOwners.has(name) && `the state '${variableOwners.get(name)}' locks it`,
    ].find(Boolean);
    if (clash) report("error", ["accepts", index], `'${name}' cannot be accepted: ${clash}. Use another name.`);
  }
}

function checkDeclaration(trigger: Trigger, report: Report): void {
  const { id } = trigger;
  const known = Object.keys(triggerSchema.shape);
  for (const key of Object.keys(trigger.declaration).filter((key) => !known.includes(key))) {
    if (key === "entry") {
      report(
        "error",
        [key],
        `The trigger '${id}' cannot have 'entry': it enters the state it is declared on. Remove it.`,
      );
    } else if (key === "name") {
      report("error", [key], `The trigger '${id}' cannot have 'name': its key is its id. Rename the key instead.`);
    } else {
      const hint = key === "cron" ? "Did you mean 'schedule'?" : didYouMean(key, known, "");
      report("warning", [key], `'${key}' is kept for the host, and the runtime ignores it. ${hint}`.trim());
    }
  }
  for (const key of ["session", "message"] as const) {
    const path = trigger[key];
    if (path === undefined || isVariableName(parseValuePath(path)?.[0] ?? "")) continue;
    report("error", [key], `'${path}' is not a path into the variables. Write it like 'mails.-1.thread_id'.`);
  }
  checkSignature(trigger.requires, ["requires"], report);
  checkSignature(trigger.returns, ["returns"], report);
  checkSchedule(trigger, report);
  checkTimezone(trigger.timezone, ["timezone"], report);
}

function checkSchedule(trigger: Trigger, report: Report): void {
  if (trigger.schedule === undefined) return;
  try {
    for (const [key, message] of scheduleFaults(trigger)) report("warning", [key], message);
  } catch (error) {
    const cause = messageOf(error).replace(/^CronPattern: |\.$/g, "");
    report("error", ["schedule"], `This is not a cron expression: ${cause}. Write it like '0 9 * * 1-5'.`);
  }
}

/** Why a schedule can never fire its trigger, each with the key at fault. Throws if it is not a cron expression. */
export function scheduleFaults({ schedule, requires }: Trigger): [key: string, message: string][] {
  if (schedule === undefined) return [];
  const faults: [string, string][] = [];
  new CronPattern(schedule);
  if (!new Cron(schedule, { utcOffset: 0 }).nextRun(new Date(0))) {
    faults.push(["schedule", `The schedule '${schedule}' never fires, since no year has that day.`]);
  }
  if (requires.some(({ name }) => name !== "scheduled_at")) {
    faults.push(["requires", "A tick of the schedule supplies only 'scheduled_at', so it would be refused."]);
  }
  return faults;
}

function checkTimezone(timeZone: string | undefined, path: string[], report: Report): void {
  try {
    if (timeZone !== undefined) new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    report("error", path, `There is no time zone '${timeZone}'. Use an IANA name, such as Europe/Berlin.`);
  }
}
