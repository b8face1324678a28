import { useMutation, useQuery } from "@tanstack/react-query";
import { Download, FileText } from "lucide-react";
import { type ReactNode, useState } from "react";
import { request, statusOf } from "../api/http.js";
import { formatSize } from "../format.js";
import { Button } from "../ui/button.js";
import { CodeBlock } from "../ui/code-block.js";
import { ErrorNotice, Skeleton } from "../ui/feedback.js";
import { Markdown } from "../ui/markdown.js";
import { Table, Value } from "../ui/values.js";
import { saveFile } from "./bytes.js";
import { PdfPages, Picture } from "./picture.js";
import { type Preview, previewOf, tooLarge } from "./preview.js";

/** The names of a file's two views, for the kinds that have two. */
const VIEWS: Partial<Record<Preview["kind"], [formatted: string, plain: string]>> = {
  json: ["Formatted", "Source"],
  markdown: ["Formatted", "Source"],
  table: ["Table", "Source"],
  pdf: ["Pages", "Text"],
};

interface FileViewProps {
  sessionId: string;
  path: string;
  /** Known for a session's own files, and not for evidence from a mount. */
  size?: number;
  /** The file is read again when this changes. */
  version: number;
}

export function FileView({ sessionId: id, path, size, version }: FileViewProps): ReactNode {
  const [source, setSource] = useState(false);
  const fetchFile = async (): Promise<Blob> =>
    (await request("GET /v1/sessions/:id/files/:path", { params: { id, path } })).blob();
  const { data: preview, error } = useQuery({
    queryKey: ["file", id, path, version],
    queryFn: async () => tooLarge(size) ?? previewOf(path, await fetchFile()),
    // What someone has read is never changed under them.
    staleTime: ({ state }) => (state.data ? "static" : 0),
    gcTime: 0,
  });
  const download = useMutation({ mutationFn: async () => saveFile(path, await fetchFile()) });
  const views = preview && VIEWS[preview.kind];

  return (
    <figure className="file">
      <figcaption className="file-header row">
        <FileText className="muted" />
        <FileName path={path} />
        {preview && <span className="file-size muted small">{formatSize(preview.size)}</span>}
        <span className="push" />
        {views && (
          <Button variant="quiet" onClick={() => setSource(!source)}>
            {views[source ? 0 : 1]}
          </Button>
        )}
        <Button
          variant="quiet"
          icon={Download}
          aria-label={`Download ${path}`}
          busy={download.isPending}
          onClick={() => download.mutate()}
        />
      </figcaption>
      <div className="file-body">
        <ErrorNotice title="The download failed" error={download.error} />
        <ErrorNotice
          title={statusOf(error) === 404 ? "This file is missing" : "This file could not be read"}
          error={error}
        />
        {preview ? <Content path={path} preview={preview} source={source} /> : !error && <Skeleton />}
      </div>
    </figure>
  );
}

function Content({ path, preview, source }: { path: string; preview: Preview; source: boolean }): ReactNode {
  if (source && "text" in preview) return <CodeBlock text={preview.text} json={preview.kind === "json"} />;
  switch (preview.kind) {
    case "none":
      return <p className="muted">{preview.reason}</p>;
    case "image":
      return <Picture url={preview.url} name={path} />;
    case "pdf":
      return <PdfPages file={preview.file} name={path} asText={source} />;
    case "json":
      return <Value value={preview.value} />;
    case "table":
      return <Table head={preview.head} rows={preview.rows} />;
    case "markdown":
      return <Markdown text={preview.text} />;
    case "text":
      return <CodeBlock text={preview.text} />;
  }
}

/** It wraps, since the end of a name is what tells files apart. */
export function FileName({ path }: { path: string }): ReactNode {
  const cut = path.lastIndexOf("/") + 1;
  return (
    <code className="file-name">
      <span className="muted">{path.slice(0, cut)}</span>
      <wbr />
      {path.slice(cut)}
    </code>
  );
}
