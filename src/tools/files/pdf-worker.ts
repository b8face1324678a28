// Reads one PDF's text layer, a page to a message, and ends.
import { parentPort, workerData } from "node:worker_threads";
import { getDocumentProxy } from "unpdf";

const pdf = await getDocumentProxy(workerData, { verbosity: 0 });
for (let number = 1; number <= pdf.numPages; number++) {
  const { items } = await (await pdf.getPage(number)).getTextContent();
  const text = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
  if (text.trim() !== "") parentPort?.postMessage(`[Page ${number}]\n${text.trim()}\n`);
}
