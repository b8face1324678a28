import { Fragment, type ReactNode } from "react";
import { sentenceCase } from "../format.js";
import { CodeBlock, JsonBlock } from "../ui/code-block.js";

const MAX_PARSED_CHARS = 20_000;

/** A JSON object as labelled values, for people who do not read JSON. Anything else is shown as it was written. */
export function JsonFacts({ text }: { text: string }): ReactNode {
  const entries = entriesOf(text);
  if (entries.length === 0) return <CodeBlock json text={text} />;
  return (
    <dl className="facts">
      {entries.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{sentenceCase(name)}</dt>
          <dd className="verbatim">
            {typeof value === "object" && value ? <JsonBlock value={value} /> : String(value)}
          </dd>
        </Fragment>
      ))}
    </dl>
  );
}

function entriesOf(text: string): [string, unknown][] {
  // Parsing would round a number of this many digits, and evidence must be shown exactly.
  if (text.length > MAX_PARSED_CHARS || /[\d.]{16}/.test(text) || !text.trimStart().startsWith("{")) return [];
  try {
    return Object.entries(JSON.parse(text));
  } catch {
    return [];
  }
}
