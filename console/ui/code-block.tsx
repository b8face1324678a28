import { type ReactNode, useState } from "react";
import { formatCount } from "../format.js";
import { Button } from "./button.js";

const SHOWN_AT_ONCE = 20_000;
export const JSON_TOKEN = /("(?:[^"\\]|\\.)*")(\s*:)?|\b(?:true|false|null)\b|-?\d[\d.eE+-]*/g;

/** Shows a long text a part at a time, and says how much is left. */
function useExcerpt(text: string): [excerpt: string, more: ReactNode] {
  const [length, setLength] = useState(SHOWN_AT_ONCE);
  const more = text.length > length && (
    <Button variant="quiet" onClick={() => setLength(length * 4)}>
      Show more ({formatCount(text.length - length, "character")} left)
    </Button>
  );
  return [text.slice(0, length), more];
}

export function LongText({ text }: { text: string }): ReactNode {
  const [excerpt, more] = useExcerpt(text);
  return (
    <>
      <p className="verbatim" dir="auto">
        {excerpt}
      </p>
      {more}
    </>
  );
}

export function CodeBlock({ text, json }: { text: string; json?: boolean }): ReactNode {
  const [excerpt, more] = useExcerpt(text);
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a block that scrolls must be in the keyboard's reach */}
      <pre className="code-block" tabIndex={0}>
        {json && excerpt.length <= SHOWN_AT_ONCE ? highlight(excerpt) : excerpt}
      </pre>
      {more}
    </>
  );
}

export function JsonBlock({ value }: { value: unknown }): ReactNode {
  return <CodeBlock json text={JSON.stringify(value, null, 2) ?? ""} />;
}

function highlight(json: string): ReactNode[] {
  const parts: ReactNode[] = [];
  let end = 0;
  for (const { 0: token, 1: string, 2: colon, index } of json.matchAll(JSON_TOKEN)) {
    parts.push(
      json.slice(end, index),
      <span key={index} className={colon ? "json-key" : string ? "json-string" : "json-literal"}>
        {string ?? token}
      </span>,
    );
    end = index + (string ?? token).length;
  }
  return [...parts, json.slice(end)];
}
