import { CircleCheck, CircleX, ShieldCheck, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Diagnostic, Identity, WorkflowView } from "../../src/server/index.js";
import { Section } from "../ui/page.js";

export function Checks({ workflow, me }: { workflow: WorkflowView; me: Identity }): ReactNode {
  const { status, guarantees, diagnostics } = workflow;
  return (
    <div className="stack padded state-pane">
      <Section title="Diagnostics">
        {status === "stale" && <p>The files have errors, so sessions run on the last version that had none.</p>}
        {status === "invalid" && <p>This workflow cannot run until its errors are fixed.</p>}
        {[...diagnostics.entries()].map(([position, diagnostic]) => (
          <Problem key={position} {...diagnostic} />
        ))}
        {me.role !== "admin" && <p className="muted">Errors and warnings are shown to admins.</p>}
        {me.role === "admin" && diagnostics.length === 0 && (
          <p className="notice" data-tone="green">
            <CircleCheck />
            No errors or warnings.
          </p>
        )}
      </Section>
      {status !== "invalid" && (
        <Section title="Guarantees">
          <p className="muted">
            {guarantees.length > 0 ? "Proved for every path through the graph." : "This workflow declares none."}
          </p>
          {guarantees.map((guarantee) => (
            <p key={guarantee} className="notice" data-tone="green">
              <ShieldCheck />
              <span className="notice-text">{guarantee}</span>
            </p>
          ))}
        </Section>
      )}
    </div>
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
