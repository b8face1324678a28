// Data laid out for people who do not read JSON.
import { Fragment, type ReactNode, useState } from "react";
import { formatCount, sentenceCase } from "../format.js";
import { Button } from "./button.js";
import { JsonBlock, LongText } from "./code-block.js";

const SHOWN_AT_ONCE = 100;
const MAX_COLUMNS = 100;
const MAX_DEPTH = 4;

type Fact = readonly [label: string, content: ReactNode];

export function Facts({ facts }: { facts: readonly Fact[] }): ReactNode {
  const [shown, more] = useFirst(facts, "value");
  return (
    <>
      <dl className="facts">
        {[...shown.entries()].map(([position, [label, content]]) => (
          <Fragment key={position}>
            <dt>{label}</dt>
            <dd>{content}</dd>
          </Fragment>
        ))}
      </dl>
      {more}
    </>
  );
}

export function Value({ value, depth = 0 }: { value: unknown; depth?: number }): ReactNode {
  if (value === undefined) return null;
  if (value === null) return <span className="muted">None</span>;
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (value === "" || (typeof value === "object" && Object.keys(value).length === 0)) {
    return <span className="muted">Empty</span>;
  }
  if (typeof value !== "object") return <LongText text={String(value)} />;
  if (depth === MAX_DEPTH) return <JsonBlock value={value} />;
  if (Array.isArray(value)) return <Items items={value} depth={depth + 1} />;
  const factOf = ([name, member]: [string, unknown]): Fact => [
    sentenceCase(name),
    <Value key={name} value={member} depth={depth + 1} />,
  ];
  return <Facts facts={Object.entries(value).map(factOf)} />;
}

function Items({ items, depth }: { items: unknown[]; depth: number }): ReactNode {
  const [shown, more] = useFirst(items, "item");
  const records = items.every(isRecord) ? items : [];
  const names = [...new Set(records.flatMap(Object.keys))];
  if (names.length > 0 && names.length <= MAX_COLUMNS) {
    const rows = records.map((record) => names.map((name) => (Object.hasOwn(record, name) ? record[name] : undefined)));
    return <Table head={names.map(sentenceCase)} rows={rows} depth={depth} />;
  }
  return (
    <>
      <ul className="items">
        {[...shown.entries()].map(([position, item]) => (
          <li key={position}>
            <Value value={item} depth={depth} />
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

export function Table({ head, rows, depth }: { head: string[]; rows: unknown[][]; depth?: number }): ReactNode {
  const [shown, more] = useFirst(rows, "row");
  const columns = [...Array(Math.max(head.length, ...shown.map(({ length }) => length))).keys()];
  return (
    <>
      <WideTable>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{head[column]}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {[...shown.entries()].map(([position, row]) => (
            <tr key={position}>
              {columns.map((column) => (
                <td key={column}>{row[column] !== "" && <Value value={row[column]} depth={depth} />}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </WideTable>
      {more}
    </>
  );
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Shows a long list a part at a time, and says how much is left. */
function useFirst<Item>(items: readonly Item[], noun: string): [shown: Item[], more: ReactNode] {
  const [count, setCount] = useState(SHOWN_AT_ONCE);
  const more = items.length > count && (
    <Button variant="quiet" onClick={() => setCount(count * 4)}>
      Show more ({formatCount(items.length - count, noun)} left)
    </Button>
  );
  return [items.slice(0, count), more];
}

/** A table that scrolls sideways where it would otherwise be crushed. */
export function WideTable({ children }: { children?: ReactNode }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a table that scrolls must be in the keyboard's reach
    <div className="wide-table" tabIndex={0}>
      <table>{children}</table>
    </div>
  );
}
