import { Workflow } from "lucide-react";
import type { ReactNode } from "react";
import type { Identity, WorkflowSummary } from "../../src/server/index.js";
import { seesAll, useWorkflows } from "../api/queries.js";
import { overviewHref, workflowHref } from "../route.js";
import { Empty, Loaded } from "../ui/feedback.js";
import { PageHeader } from "../ui/page.js";
import { TriggerLine } from "./triggers-pane.js";
import { WorkflowStatus } from "./workflow-status.js";

export function WorkflowListPage({ me }: { me: Identity }): ReactNode {
  const workflows = useWorkflows();
  return (
    <div className="page">
      <PageHeader title="Workflows">What this server can run, and what starts each one.</PageHeader>
      <Loaded query={workflows}>
        {(list) =>
          list.length === 0 ? (
            <Empty icon={Workflow} tone="accent" title="No workflows yet">
              Run <code className="chip">archmax init</code> in the server’s workspace to make the first.
            </Empty>
          ) : (
            <ul className="workflow-cards">
              {list.map((workflow) => (
                <Card key={workflow.slug} workflow={workflow} me={me} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </div>
  );
}

function Card({ workflow, me }: { workflow: WorkflowSummary; me: Identity }): ReactNode {
  const { slug, title, triggers } = workflow;
  return (
    <li className="card workflow-card">
      <div className="row padded">
        <span className="empty-icon" data-tone="accent">
          <Workflow />
        </span>
        <div className="truncate">
          <h2>
            <a className="row-link truncate" href={workflowHref(slug)}>
              {title ?? slug}
            </a>
          </h2>
          <span className="muted small">
            {slug}
            {seesAll(me) && (
              <>
                {" · "}
                <a className="over-row" href={overviewHref(slug)}>
                  Overview
                </a>
              </>
            )}
          </span>
        </div>
        <span className="push" />
        <WorkflowStatus workflow={workflow} />
      </div>
      <ul className="stack tight padded">
        {triggers.map((trigger) => (
          <li key={trigger.id}>
            <TriggerLine trigger={trigger} />
          </li>
        ))}
      </ul>
    </li>
  );
}
