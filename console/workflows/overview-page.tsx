// How one workflow has been doing: volume, endings, blocked calls, waiting time, cost and cache share.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Routes } from "../../src/server/index.js";
import { api } from "../api/http.js";
import { useWorkflow } from "../api/queries.js";
import { formatCost, formatCount, formatDuration } from "../format.js";
import { amendRoute, workflowHref } from "../route.js";
import { Bars, Columns } from "../ui/charts.js";
import { Loaded } from "../ui/feedback.js";
import { PageHeader } from "../ui/page.js";

type Stats = Routes["GET /v1/stats"]["response"];
type Figures = Stats["workflows"][number];

const REFRESH_MS = 10_000;
const PERIODS = { "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days", "90d": "Last 90 days" };
const ENDINGS = [
  { kind: "completed", label: "Completed", tone: "green" },
  { kind: "parked", label: "Left waiting", tone: "amber" },
  { kind: "failed", label: "Failed or cancelled", tone: "red" },
  { kind: "rejected", label: "Rejected", tone: "violet" },
] as const;

const STEP_NAMES = {
  hour: new Intl.DateTimeFormat(undefined, { weekday: "short", hour: "numeric", minute: "2-digit" }),
  day: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" }),
};

export function OverviewPage({ slug, since = "7d" }: { slug: string; since?: string }): ReactNode {
  const workflow = useWorkflow(slug);
  const stats = useQuery({
    queryKey: ["stats", slug, since],
    queryFn: () => api("GET /v1/stats", { query: { workflow: slug, since } }),
    placeholderData: keepPreviousData,
    refetchInterval: REFRESH_MS,
  });
  const period = (
    <select
      className="input"
      aria-label="Period"
      value={since}
      onChange={(event) => amendRoute({ since: event.target.value })}
    >
      {Object.entries(PERIODS).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
  return (
    <Loaded query={workflow}>
      {({ title = slug }) => (
        <div className="page">
          <PageHeader title={`Overview of ${title}`} back={{ href: workflowHref(slug), label: title }} actions={period}>
            {stats.data?.step === "hour" ? "By the hour." : "By the day, in UTC."}
          </PageHeader>
          <Loaded query={stats}>
            {({ step = "day", workflows: [figures] }) => figures && <Charts figures={figures} step={step} />}
          </Loaded>
        </div>
      )}
    </Loaded>
  );
}

function Charts({ figures, step }: { figures: Figures; step: keyof typeof STEP_NAMES }): ReactNode {
  const { turns, blocked, queued, decisions, inputTokens, outputTokens, cacheShare, costUsd, buckets = [] } = figures;
  const labels = buckets.map(({ at }) => STEP_NAMES[step].format(new Date(at)));
  const total = sumOf(Object.values(turns));
  const rules = Object.entries(blocked).sort(([, left], [, right]) => right - left);
  const waits = [
    { label: "Median wait for a decision", tone: "blue", value: decisions.medianWaitMs },
    { label: "Oldest that still waits", tone: "amber", value: decisions.oldestAgeMs },
  ] as const;
  const tokens = formatCount(inputTokens + outputTokens, "token");

  return (
    <div className="overview">
      <Tile title="Volume" figure={formatCount(total, "turn")} note={`${formatCount(queued, "input")} queued now`}>
        <Columns
          labels={labels}
          format={formatCount}
          series={ENDINGS.map(({ kind, ...look }) => ({ ...look, values: buckets.map(({ turns }) => turns[kind]) }))}
        />
      </Tile>
      <Tile
        title="Endings"
        figure={formatShare(shareOf(turns.failed + turns.rejected, total))}
        note="of turns failed or were rejected"
      >
        <Bars format={formatCount} bars={ENDINGS.map(({ kind, ...look }) => ({ ...look, value: turns[kind] }))} />
      </Tile>
      <Tile
        title="Blocked calls"
        figure={formatCount(sumOf(Object.values(blocked)), "call")}
        note="by the rule that blocked them"
      >
        <Bars format={formatCount} bars={rules.map(([label, value]) => ({ label, value, tone: "red" }))} />
      </Tile>
      <Tile
        title="Waiting time"
        figure={`${formatCount(decisions.waiting)} waiting`}
        note={`${formatCount(decisions.made, "decision")} made`}
      >
        <Bars
          format={formatDuration}
          bars={waits.flatMap(({ value, ...look }) => (value === undefined ? [] : { ...look, value }))}
        />
      </Tile>
      {costUsd === undefined ? (
        <Tile title="Cost" figure={tokens} note="Set prices to see this in dollars.">
          <Columns
            labels={labels}
            format={formatCount}
            series={[
              { label: "Tokens", tone: "accent", values: buckets.map((each) => each.inputTokens + each.outputTokens) },
            ]}
          />
        </Tile>
      ) : (
        <Tile title="Cost" figure={formatCost(costUsd)} note={`for ${tokens}`}>
          <Columns
            labels={labels}
            format={formatCost}
            series={[{ label: "Cost", tone: "accent", values: buckets.map((each) => each.costUsd) }]}
          />
        </Tile>
      )}
      <Tile title="Cache share" figure={formatShare(cacheShare)} note="of input tokens were read from the cache">
        <Columns
          labels={labels}
          format={formatShare}
          most={1}
          series={[
            {
              label: "Cached",
              tone: "blue",
              values: buckets.map((each) => shareOf(each.cacheReadTokens, each.inputTokens)),
            },
          ]}
        />
      </Tile>
    </div>
  );
}

interface TileProps {
  title: string;
  figure: string;
  note: string;
  children: ReactNode;
}

function Tile({ title, figure, note, children }: TileProps): ReactNode {
  return (
    <section className="card padded stack" aria-label={title}>
      <header>
        <h2 className="section-title">{title}</h2>
        <p className="headline">{figure}</p>
        <p className="muted small">{note}</p>
      </header>
      {children}
    </section>
  );
}

function sumOf(counts: number[]): number {
  return counts.reduce((sum, count) => sum + count, 0);
}

function shareOf(part: number, whole: number): number | undefined {
  return whole > 0 ? part / whole : undefined;
}

function formatShare(share: number | undefined): string {
  return share?.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 }) ?? "–";
}
