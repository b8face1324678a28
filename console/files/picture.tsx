import { useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import { Button } from "../ui/button.js";
import { LongText } from "../ui/code-block.js";
import { Dialog } from "../ui/dialog.js";
import { ErrorNotice, Skeleton } from "../ui/feedback.js";
import { type Size, Viewport } from "../ui/viewport.js";

const TOP_LEFT = { x: 0, y: 0, width: 0, height: 0 };

/** An image, which a press enlarges. */
export function Picture({ url, name }: { url: string; name: string }): ReactNode {
  const [size, setSize] = useState<Size | "unreadable">();
  const [enlarged, setEnlarged] = useState(false);
  if (size === "unreadable") return <p className="muted">This image cannot be read. Download it to open it.</p>;
  return (
    <>
      <button type="button" className="picture" onClick={() => setEnlarged(true)}>
        <span className="visually-hidden">Enlarge </span>
        <img
          src={url}
          alt={name}
          onLoad={({ currentTarget: image }) => setSize({ width: image.naturalWidth, height: image.naturalHeight })}
          onError={() => setSize("unreadable")}
        />
      </button>
      {enlarged && size && (
        <Dialog wide title={name} onClose={() => setEnlarged(false)}>
          <div className="card pane">
            <Viewport
              heading={<span className="muted">Drag to move.</span>}
              noun="picture"
              size={size}
              focus={TOP_LEFT}
            >
              <img src={url} alt={name} draggable={false} />
            </Viewport>
          </div>
        </Dialog>
      )}
    </>
  );
}

/** A page at a time, as a picture or as its text. Nothing in the document is run or followed. */
export function PdfPages({ file, name, asText }: { file: Blob; name: string; asText: boolean }): ReactNode {
  const [number, setNumber] = useState(1);
  const id = useId();
  const { data: page, error } = useQuery({
    queryKey: ["file", id, number],
    queryFn: async ({ signal }) => (await import("./pdf.js")).drawPage(file, number, signal),
    placeholderData: (before) => before,
    staleTime: "static",
    gcTime: 0,
    retry: false,
  });
  if (error) return <ErrorNotice title="This PDF cannot be shown. Download it to open it" error={error} />;
  if (!page) return <Skeleton />;
  return (
    <div className="stack tight">
      {asText ? (
        <LongText text={page.text || "This page has no text layer."} />
      ) : (
        <Picture key={page.number} url={page.url} name={`${name}, page ${page.number}`} />
      )}
      {page.pages > 1 && (
        <div className="row">
          <Button
            icon={ChevronLeft}
            aria-label="Previous page"
            unready={number === 1}
            onClick={() => setNumber(number - 1)}
          />
          <Button
            icon={ChevronRight}
            aria-label="Next page"
            unready={number === page.pages}
            onClick={() => setNumber(number + 1)}
          />
          <span className="muted" role="status">
            Page {page.number} of {page.pages}
          </span>
        </div>
      )}
    </div>
  );
}
