import { CircleCheck, CircleX, ShieldCheck, ShieldX, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Diagnostic, Identity, TriggerView, WorkflowView } from "../../src/server/index.js";
import { seesAll } from "../api/queries.js";
import { Notice } from "../ui/feedback.js";
import { Section } from "../ui/page.js";
import { Warnings } from "./triggers-pane.js";

export function Checks({ workflow, me }: { workflow: WorkflowView; me: Identity }): ReactNode {
  const { status, guarantees, diagnostics } = workflow;
  const isShownAll = seesAll(me);
  const closed = unreported(workflow);
  return (
    <div className="stack padded state-pane">
      <Section title="Diagnostics">
        {status === "stale" && <p>The files have errors, so sessions run on the last version that had none.</p>}
        {status === "invalid" && <p>This workflow cannot run until its errors are fixed.</p>}
        {[...diagnostics.entries()].map(([position, diagnostic]) => (
          <Problem key={position} {...diagnostic} />
        ))}
        {closed.map((trigger) => (
          <Warnings key={trigger.id} trigger={trigger} />
        ))}
        {!isShownAll && <p className="muted">Errors and warnings are shown to admins.</p>}
        {isShownAll && diagnostics.length + closed.length === 0 && (
          <p className="notice" data-tone="green">
            <CircleCheck />
            No errors or warnings.
          </p>
        )}
      </Section>
      {status !== "invalid" && (
        <Section title="Guarantees">
          {guarantees.length === 0 && <p className="muted">This workflow declares none.</p>}
          {guarantees.map((guarantee) => (
            <Guarantee key={guarantee} guarantee={guarantee} workflow={workflow} />
          ))}
        </Section>
      )}
    </div>
  );
}

/** The triggers with warnings that only a running server can give. */
export function unreported({ triggers, diagnostics }: WorkflowView): TriggerView[] {
  const isNew = (warning: string): boolean => !diagnostics.some(({ message }) => message === warning);
  return triggers
    .map((trigger) => ({ ...trigger, warnings: trigger.warnings.filter(isNew) }))
    .filter(({ warnings }) => warnings.length > 0);
}

/** A proof is of the version that runs, which is not the one in the files while those have errors. */
export function Guarantee({ guarantee, workflow }: { guarantee: string; workflow: WorkflowView }): ReactNode {
  if (workflow.status === "ok") {
    return (
      <Notice icon={ShieldCheck} tone="green" title="Proved for every path">
        {guarantee}
      </Notice>
    );
  }
  const isBroken = workflow.diagnostics.some(({ message }) => message.includes(`${guarantee} does not hold`));
  return (
    <Notice
      icon={ShieldX}
      tone={isBroken ? "red" : "amber"}
      title={isBroken ? "Broken by the latest edit" : "Unchecked since the latest edit"}
    >
      {guarantee}
      <p className="muted small">The last good version, which sessions run on, keeps it.</p>
    </Notice>
  );
}

function Problem({ severity, message, field, file, line, column }: Diagnostic): ReactNode {
  return (
    <div className="notice" data-tone={severity === "error" ? "red" : "amber"}>
      {severity === "error" ? <CircleX /> : <TriangleAlert />}
      <div className="notice-text verbatim">
        <strong>
          {severity === "error" ? "Error" : "Warning"}
          {field && ` in ${field}`}
        </strong>
        <p>{message}</p>
        <code className="muted">{`${file}:${line}:${column}`}</code>
      </div>
    </div>
  );
}
