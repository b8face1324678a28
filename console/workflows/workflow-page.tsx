import { Activity, ChartColumn } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { triggerNodeId } from "../../src/graph/graph.js";
import type { Identity } from "../../src/server/index.js";
import { seesAll, useWorkflow } from "../api/queries.js";
import { formatCount } from "../format.js";
import { GraphPane } from "../graph/graph-pane.js";
import { amendRoute, hrefOf, overviewHref, type Query } from "../route.js";
import { Loaded } from "../ui/feedback.js";
import { hasTwoPanes, PageHeader } from "../ui/page.js";
import { Tabs } from "../ui/tabs.js";
import { Checks, unreported } from "./checks.js";
import { StartPane } from "./start-form.js";
import { StatePane } from "./state-pane.js";
import { ToolsPane, toolNamed } from "./tools-pane.js";
import { TriggersPane } from "./triggers-pane.js";
import { WorkflowStatus } from "./workflow-status.js";

export function WorkflowPage({ slug, query, me }: { slug: string; query: Query; me: Identity }): ReactNode {
  const loading = useWorkflow(slug);
  const { tab, state, trigger } = query;
  const mayStart = me.role === "caller" || me.role === "admin";
  const details = useRef<HTMLElement>(null);

  function select(node: string): void {
    const chosen = loading.data?.triggers.find(({ id }) => triggerNodeId(id) === node);
    amendRoute(chosen ? { tab: mayStart ? "start" : "triggers", trigger: chosen.id } : { tab: "state", state: node });
    if (!hasTwoPanes()) details.current?.scrollIntoView();
  }

  const links = (
    <>
      {seesAll(me) && (
        <a className="button" href={overviewHref(slug)}>
          <ChartColumn />
          Overview
        </a>
      )}
      <a className="button" href={hrefOf("sessions", { workflow: slug })}>
        <Activity />
        Sessions
      </a>
    </>
  );

  return (
    <Loaded query={loading}>
      {(workflow) => {
        const { title, status, disabled, states, triggers, guarantees, diagnostics } = workflow;
        const runnable = status !== "invalid";
        const start = {
          name: "Start",
          content: <StartPane workflow={workflow} triggerId={trigger} />,
        };
        const detail = {
          name: "State",
          content: <StatePane workflow={workflow} slug={state} onSelect={select} />,
        };
        const tabs = [
          ...(runnable && !disabled && mayStart ? [start] : []),
          ...(runnable ? [detail] : []),
          ...(workflow.tools ? [{ name: "Tools", content: <ToolsPane workflow={workflow} name={query.tool} /> }] : []),
          ...(runnable ? [{ name: "Triggers", content: <TriggersPane triggers={triggers} /> }] : []),
          {
            name: "Checks",
            count: guarantees.length + diagnostics.length + unreported(workflow).length,
            content: <Checks workflow={workflow} me={me} />,
          },
        ];
        return (
          <div className="page fixed workflow">
            <PageHeader
              title={title ?? slug}
              back={{ href: hrefOf("workflows"), label: "Workflows" }}
              badge={<WorkflowStatus workflow={workflow} />}
              actions={links}
            >
              <ul className="figures">
                <li>{slug}</li>
                <li>{formatCount(states.length, "state")}</li>
                <li>{formatCount(triggers.length, "trigger")}</li>
              </ul>
            </PageHeader>
            <div className="split">
              {runnable && (
                <GraphPane
                  title="Graph"
                  workflow={loading}
                  selected={tab === "state" ? state : trigger && triggerNodeId(trigger)}
                  marked={
                    tab === "tools" ? toolNamed(workflow, query.tool)?.callers.map((caller) => caller.state) : undefined
                  }
                  onSelect={select}
                />
              )}
              <section ref={details} className="card pane workflow-details" aria-label="Details">
                <Tabs label="Views of the workflow" tabs={tabs} />
              </section>
            </div>
          </div>
        );
      }}
    </Loaded>
  );
}
