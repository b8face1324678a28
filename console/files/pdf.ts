// Loaded when the first PDF is shown. pdf.js parses in a worker, so a heavy document does not hold up the page.
import { GlobalWorkerOptions, getDocument } from "pdfjs-dist/legacy/build/pdf.mjs";

/** Enough to read small print once a page is enlarged. */
const LONG_SIDE_PX = 2_000;
const FOLDER = new URL("pdf/", import.meta.url).href;

GlobalWorkerOptions.workerSrc = `${FOLDER}pdf.worker.min.mjs`;

interface DrawnPage {
  number: number;
  pages: number;
  /** Of a PNG. */
  url: string;
  text: string;
}

export async function drawPage(file: Blob, number: number, signal: AbortSignal): Promise<DrawnPage> {
  // The content security policy forbids WebAssembly, so scans are decoded by the JavaScript builds in `wasmUrl`.
  const task = getDocument({ data: await file.arrayBuffer(), useWasm: false, wasmUrl: FOLDER, isEvalSupported: false });
  signal.addEventListener("abort", () => void task.destroy());
  try {
    const pdf = await task.promise;
    const page = await pdf.getPage(number);
    const natural = page.getViewport({ scale: 1 });
    const viewport = page.getViewport({ scale: LONG_SIDE_PX / Math.max(natural.width, natural.height) });
    const canvas = Object.assign(document.createElement("canvas"), { width: viewport.width, height: viewport.height });
    await page.render({ canvas, viewport }).promise;
    const { items } = await page.getTextContent();
    const text = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
    return { number, pages: pdf.numPages, url: canvas.toDataURL(), text };
  } finally {
    void task.destroy();
  }
}
