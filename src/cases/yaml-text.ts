import { Document, isCollection, isScalar, isSeq, visit } from "yaml";
import { LimitExceededError } from "../base/errors.js";
import { limits } from "../base/limits.js";

const FLOW_CHARS = 90;
/** Text whose meaning, as a block, would depend on the blank lines and indentation around it. */
const UNTIDY = /^\s|\s\n$|[ \t]$/;

/** `value` as a person would write it in a case: what is short and lies within a list's item goes on one line. */
export function caseDocument(value: object): Document {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, (_, node, path) => {
    if (isScalar(node) && typeof node.value === "string" && UNTIDY.test(node.value)) node.type = "QUOTE_DOUBLE";
    if (!isCollection(node) || !path.slice(0, -1).some(isSeq)) return undefined;
    const json = JSON.stringify(node);
    node.flow = json.length <= FLOW_CHARS && !json.includes("\\n");
    return node.flow ? visit.SKIP : undefined;
  });
  return document;
}

/** Long lines are left whole, so that an edit to one shows as one changed line. */
export function textOf(document: Document): string {
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}

/** A case that could not be read back is not written. */
export function checkCaseSize(text: string): void {
  const bytes = Buffer.byteLength(text);
  if (bytes <= limits.workflowFileBytes) return;
  throw new LimitExceededError(
    `The case would have ${bytes} bytes, over the limit of ${limits.workflowFileBytes}, so nothing was written. Use a shorter session.`,
  );
}
