import { useMutation, useQuery } from "@tanstack/react-query";
import { Download, FileText } from "lucide-react";
import { type ReactNode, useState } from "react";
import { request, statusOf } from "../api/http.js";
import { formatSize } from "../format.js";
import { Button } from "../ui/button.js";
import { CodeBlock } from "../ui/code-block.js";
import { ErrorNotice, Skeleton } from "../ui/feedback.js";
import { Markdown } from "../ui/markdown.js";
import { base64Of, saveFile, textOf } from "./bytes.js";
import { JsonFacts } from "./json-facts.js";

const MAX_SHOWN_BYTES = 10_000_000;

/** In an `img`, an SVG runs no script and loads nothing. */
const IMAGE_TYPES = new Map([
  ["png", "image/png"],
  ["jpg", "image/jpeg"],
  ["jpeg", "image/jpeg"],
  ["gif", "image/gif"],
  ["webp", "image/webp"],
  ["avif", "image/avif"],
  ["svg", "image/svg+xml"],
]);

type Preview = { size: number } & (
  | { kind: "image"; url: string }
  | { kind: "json" | "markdown" | "text"; text: string }
  | { kind: "none"; reason: string }
);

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
  const fetchFile = (): Promise<Response> => request("GET /v1/sessions/:id/files/:path", { params: { id, path } });
  const { data: preview, error } = useQuery({
    queryKey: ["file", id, path, version],
    queryFn: async () => tooLarge(size) ?? previewOf(path, await fetchFile()),
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
  });
  const download = useMutation({ mutationFn: async () => saveFile(path, await (await fetchFile()).blob()) });

  return (
    <figure className="file">
      <figcaption className="file-header row">
        <FileText className="muted" />
        <code className="truncate">{path}</code>
        {preview && <span className="file-size muted small">{formatSize(preview.size)}</span>}
        <span className="push" />
        {(preview?.kind === "json" || preview?.kind === "markdown") && (
          <Button variant="quiet" onClick={() => setSource(!source)}>
            {source ? "Formatted" : "Source"}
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
  if (preview.kind === "none") return <p className="muted">{preview.reason}</p>;
  if (preview.kind === "image") return <img src={preview.url} alt={path} />;
  if (preview.kind === "text" || source) return <CodeBlock text={preview.text} json={preview.kind === "json"} />;
  return preview.kind === "json" ? <JsonFacts text={preview.text} /> : <Markdown text={preview.text} />;
}

function tooLarge(size = 0): Preview | undefined {
  if (size <= MAX_SHOWN_BYTES) return undefined;
  return { size, kind: "none", reason: "This file is too large to show here. Download it to read it." };
}

async function previewOf(path: string, response: Response): Promise<Preview> {
  const blob = await response.blob();
  const { size } = blob;
  const refused = tooLarge(size);
  if (refused) return refused;
  if (size === 0) return { size, kind: "none", reason: "This file is empty." };

  const extension = path.slice(path.lastIndexOf(".") + 1).toLowerCase();
  const image = IMAGE_TYPES.get(extension);
  if (image) return { size, kind: "image", url: `data:${image};base64,${await base64Of(blob)}` };

  const text = textOf(new Uint8Array(await blob.arrayBuffer()));
  if (text === undefined)
    return { size, kind: "none", reason: "This file is not UTF-8 text or an image. Download it to open it." };
  return { size, text, kind: extension === "json" ? "json" : /^(md|markdown)$/.test(extension) ? "markdown" : "text" };
}
