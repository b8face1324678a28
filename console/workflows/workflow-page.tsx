import { Activity } from "lucide-react";
import { type ReactNode, useState } from "react";
import { triggerNodeId } from "../../src/graph/graph.js";
import type { Identity } from "../../src/server/index.js";
import { useWorkflow } from "../api/queries.js";
import { formatCount } from "../format.js";
import { GraphPane } from "../graph/graph-pane.js";
import { hrefOf } from "../route.js";
import { Loaded } from "../ui/feedback.js";
import { PageHeader } from "../ui/page.js";
import { Tabs } from "../ui/tabs.js";
import { Checks } from "./checks.js";
import { StartPane } from "./start-form.js";
import { StatePane } from "./state-pane.js";
import { WorkflowStatus } from "./workflow-status.js";

export function WorkflowPage({ slug, me }: { slug: string; me: Identity }): ReactNode {
  const query = useWorkflow(slug, { poll: true });
  const [tab, setTab] = useState("");
  const [state, setState] = useState<string>();
  const [trigger, setTrigger] = useState<string>();

  function select(node: string): void {
    const chosen = query.data?.triggers.find(({ id }) => triggerNodeId(id) === node);
    if (chosen) setTrigger(chosen.id);
    else setState(node);
    setTab(chosen ? "Start" : "State");
  }

  const sessions = (
    <a className="button" href={hrefOf("sessions", { workflow: slug })}>
      <Activity />
      Sessions
    </a>
  );

  return (
    <Loaded query={query}>
      {(workflow) => {
        const { title, status, disabled, states, triggers, guarantees, diagnostics } = workflow;
        const runnable = status !== "invalid";
        const start = {
          name: "Start",
          content: <StartPane workflow={workflow} triggerId={trigger} onTrigger={setTrigger} />,
        };
        const detail = {
          name: "State",
          content: <StatePane state={states.find((each) => each.slug === state)} onSelect={select} />,
        };
        const tabs = [
          ...(runnable && !disabled && me.role !== "approver" ? [start] : []),
          ...(runnable ? [detail] : []),
          {
            name: "Checks",
            count: guarantees.length + diagnostics.length,
            content: <Checks workflow={workflow} me={me} />,
          },
        ];
        return (
          <div className="page fixed workflow">
            <PageHeader
              title={title ?? slug}
              back={{ href: hrefOf("workflows"), label: "Workflows" }}
              badge={<WorkflowStatus workflow={workflow} />}
              actions={sessions}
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
                  workflow={query}
                  selected={tab === "State" ? state : undefined}
                  onSelect={select}
                />
              )}
              <section className="card pane" aria-label="Details">
                <Tabs label="Views of the workflow" tabs={tabs} selected={tab} onSelect={setTab} />
              </section>
            </div>
          </div>
        );
      }}
    </Loaded>
  );
}
