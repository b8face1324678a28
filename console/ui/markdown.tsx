import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { LongText } from "./code-block.js";
import { WideTable } from "./values.js";

const MAX_PARSED_CHARS = 20_000;
const MAX_INLINE_MARKS = 1_500;
const DEEP_BLOCKS = /^[ \t>*+\-\d.)]{200}/m;

/** Nesting costs the parser quadratic time, and in the end its stack. */
function isCheapToParse(text: string): boolean {
  if (text.length > MAX_PARSED_CHARS || DEEP_BLOCKS.test(text)) return false;
  return (text.match(/[*_~[]/g)?.length ?? 0) <= MAX_INLINE_MARKS;
}

const components: Components = {
  h1: "h3",
  h2: "h4",
  h3: "h5",
  table: WideTable,
  // Loading an image would tell its host that the text was read, and whatever a model put in its address.
  img: ({ alt, src }) => <span className="muted">[image: {[alt, src].filter(Boolean).join(", ")}]</span>,
  a: ({ href = "", children }) =>
    /^(https?:\/\/|mailto:)/i.test(href) ? (
      <a href={href} title={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      children
    ),
  input: ({ checked }) => (checked ? "☑" : "☐"),
};

/** HTML in the text is shown as text. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  if (!isCheapToParse(text)) return <LongText text={text} />;
  return (
    <div className="markdown" dir="auto">
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={components}>
        {text}
      </ReactMarkdown>
    </div>
  );
});
