// Two kinds of chart, drawn with boxes so that they follow the theme and the room. Each gives its figures as text too.
import type { ReactNode } from "react";
import type { Tone } from "./tone.js";

interface Series {
  label: string;
  tone: Tone;
  /** One for each column. Undefined where there is nothing to measure. */
  values: (number | undefined)[];
}

interface ColumnsProps {
  /** What each column stands for. */
  labels: string[];
  series: Series[];
  format(value: number): string;
  /** The top of the scale. Without it, the tallest column. */
  most?: number;
}

/** Stacked columns over time. */
export function Columns({ labels, series, format, most }: ColumnsProps): ReactNode {
  const totals = labels.map((_, index) => series.reduce((sum, { values }) => sum + (values[index] ?? 0), 0));
  const top = most ?? Math.max(...totals);
  if (totals.every((total) => total === 0)) return <Nothing />;
  const describe = (index: number): string => {
    const parts = series.flatMap(({ label, values }) => (values[index] ? `${label} ${format(values[index])}` : []));
    return `${labels[index]}: ${parts.join(", ") || "none"}`;
  };
  return (
    <div className="chart muted">
      <span>{format(top)}</span>
      <ol className="columns">
        {[...labels.keys()].map((index) => (
          <li key={index} title={describe(index)}>
            <span className="visually-hidden">{describe(index)}</span>
            {series.map(({ label, tone, values }) => (
              <i key={label} data-tone={tone} style={{ height: percent(values[index] ?? 0, top) }} />
            ))}
          </li>
        ))}
      </ol>
      <div className="row" aria-hidden>
        <span>{labels[0]}</span>
        <span className="push">{labels.at(-1)}</span>
      </div>
    </div>
  );
}

interface BarsProps {
  bars: { label: string; tone: Tone; value: number }[];
  format(value: number): string;
}

export function Bars({ bars, format }: BarsProps): ReactNode {
  const top = Math.max(0, ...bars.map(({ value }) => value));
  if (top === 0) return <Nothing />;
  return (
    <ul className="bars">
      {bars.map(({ label, tone, value }) => (
        <li key={label}>
          <span>{label}</span> <span className="muted">{format(value)}</span>
          <i data-tone={tone} style={{ width: percent(value, top) }} />
        </li>
      ))}
    </ul>
  );
}

function Nothing(): ReactNode {
  return <p className="chart-empty muted">None in this period.</p>;
}

function percent(part: number, whole: number): string {
  return `${(100 * part) / whole}%`;
}
