import { Gavel, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { ToolView, WorkflowView } from "../../src/server/index.js";
import { formatCount } from "../format.js";
import { amendRoute, hrefOf } from "../route.js";
import { Empty, Notice } from "../ui/feedback.js";
import { Field } from "../ui/field.js";
import { Section } from "../ui/page.js";
import { Guarantee } from "./checks.js";

/** The tool of that name, or else the first. */
export function toolNamed({ tools = [] }: WorkflowView, name: string | undefined): ToolView | undefined {
  return tools.find((tool) => tool.name === name) ?? tools[0];
}

export function ToolsPane({ workflow, name }: { workflow: WorkflowView; name?: string }): ReactNode {
  const tool = toolNamed(workflow, name);
  if (!tool) {
    return (
      <Empty icon={Wrench} title="No tools">
        No state, hook or child of this workflow can call one.
      </Empty>
    );
  }
  const { callers, rules, guarantees } = tool;
  return (
    <div className="stack padded state-pane">
      <Field label="Tool">
        {(control) => (
          <select {...control} value={tool.name} onChange={(event) => amendRoute({ tool: event.target.value })}>
            {workflow.tools?.map((each) => (
              <option key={each.name} value={each.name}>
                {each.name} ({formatCount(each.callers.length, "caller")})
              </option>
            ))}
          </select>
        )}
      </Field>
      <Section title="Rules and guarantees">
        {rules.length + guarantees.length === 0 && <p className="muted">No rule or guarantee names it.</p>}
        <Rules rules={rules} />
        {guarantees.map((guarantee) => (
          <Guarantee key={guarantee} guarantee={guarantee} workflow={workflow} />
        ))}
      </Section>
      <Section title="Can be called by">
        {callers.length === 0 && <p className="muted">Nothing in this workflow.</p>}
        <ul className="stack tight">
          {[...callers.entries()].map(([position, caller]) => (
            <li key={position}>
              <a href={hrefOf("workflows", { id: workflow.slug, tab: "state", state: caller.state })}>{caller.state}</a>{" "}
              <Way caller={caller} tool={tool.name} />
            </li>
          ))}
        </ul>
      </Section>
    </div>
  );
}

export function Rules({ rules }: { rules: string[] }): ReactNode {
  return [...rules.entries()].map(([position, rule]) => (
    <Notice key={position} icon={Gavel} tone="accent" title="Rule">
      {rule}
    </Notice>
  ));
}

/** How a state comes to call a tool. */
export function Way({
  caller: { hook, child },
  tool,
}: {
  caller: ToolView["callers"][number];
  tool: string;
}): ReactNode {
  return (
    <span className="muted">
      {!hook && !child && "directly"}
      {hook && (
        <>
          by its {hook.phase} hook <code>{hook.script}</code>
          {child && ", "}
        </>
      )}
      {child && (
        <>
          through the sub-workflow{" "}
          <a href={hrefOf("workflows", { id: child.workflow, tab: "tools", tool })}>{child.workflow}</a>, in{" "}
          {child.states.join(", ")}
        </>
      )}
    </span>
  );
}
