import { TriangleAlert, Zap } from "lucide-react";
import type { ReactNode } from "react";
import type { TriggerView } from "../../src/server/index.js";
import { addressOf } from "../api/http.js";
import { Badge } from "../ui/badge.js";
import { Notice } from "../ui/feedback.js";
import { RelativeTime } from "../ui/time.js";
import { Facts } from "../ui/values.js";

export function TriggersPane({ triggers }: { triggers: TriggerView[] }): ReactNode {
  return (
    <ul className="divided">
      {triggers.map((trigger) => (
        <li key={trigger.id} className="stack tight">
          <TriggerLine trigger={trigger} />
          <Facts facts={[["Starts in", trigger.entry], ...waysIn(trigger)]} />
          <Warnings trigger={trigger} />
        </li>
      ))}
    </ul>
  );
}

export function TriggerLine({ trigger: { id, description, warnings } }: { trigger: TriggerView }): ReactNode {
  return (
    <div className="trigger-line">
      <Zap className="muted" />
      <span className="row wrap">
        <code className="entry-label">{id}</code>
        {warnings.length > 0 && <Badge label="Cannot fire" tone="amber" icon={TriangleAlert} />}
      </span>
      <span className="muted">{description}</span>
    </div>
  );
}

/** What fires it, other than a person or a program with a token. */
function waysIn({ webhook, schedule, timezone, nextAt }: TriggerView): [string, ReactNode][] {
  const facts: [string, ReactNode][] = [];
  if (webhook) {
    const state = webhook.open ? <Badge label="Open" tone="green" /> : <Badge label="Closed" tone="amber" />;
    facts.push([
      "Webhook",
      <>
        <code className="selectable">{addressOf(webhook.path).href}</code> {state}
      </>,
    ]);
  }
  if (schedule) facts.push(["Schedule", <code key="cron">{schedule}</code>], ["Time zone", timezone]);
  if (nextAt) {
    const there = new Date(nextAt).toLocaleString(undefined, {
      dateStyle: "medium",
      timeStyle: "long",
      timeZone: timezone,
    });
    facts.push([
      "Next time",
      <>
        {there} (<RelativeTime at={nextAt} />)
      </>,
    ]);
  }
  return facts;
}

export function Warnings({ trigger: { id, warnings } }: { trigger: TriggerView }): ReactNode {
  return warnings.map((warning) => (
    <Notice key={warning} icon={TriangleAlert} tone="amber" title={`Warning for the trigger ${id}`}>
      {warning}
    </Notice>
  ));
}
