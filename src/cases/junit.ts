import { type CaseResult, failureLines, type TestReport } from "./results.js";

const MARKUP: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
/** XML cannot hold most of these at all, not even as references. */
const UNWRITABLE = /(?![\t\n])[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu;

/** The report as JUnit XML, with a suite for each workflow. */
export function junitXml({ cases, durationMs }: TestReport): string {
  const suites = Array.from(new Set(cases.map(({ workflow }) => workflow)), (name) => {
    const own = cases.filter(({ workflow }) => workflow === name);
    const time = seconds(own.reduce((sum, result) => sum + result.durationMs, 0));
    return [`  <testsuite${attributes({ name, ...counts(own), time })}>`, ...own.map(testCase), "  </testsuite>"];
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes({ name: "archmax", ...counts(cases), time: seconds(durationMs) })}>`,
    ...suites.flat(),
    "</testsuites>\n",
  ].join("\n");
}

function testCase(result: CaseResult): string {
  const { title, workflow, file, durationMs, status, skip = "", failures } = result;
  const start = `    <testcase${attributes({ name: title, classname: workflow, file, time: seconds(durationMs) })}`;
  if (status === "passed") return `${start}/>`;
  if (status === "skipped") return `${start}><skipped${attributes({ message: skip })}/></testcase>`;
  const message = failures[0]?.expected ?? failures[0]?.actual ?? "";
  return `${start}><failure${attributes({ message })}>${escaped(failureLines(result).join("\n"))}</failure></testcase>`;
}

function counts(cases: CaseResult[]): Record<string, number> {
  const count = (wanted: CaseResult["status"]): number => cases.filter(({ status }) => status === wanted).length;
  return { tests: cases.length, failures: count("failed"), errors: 0, skipped: count("skipped") };
}

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${escaped(String(value)).replaceAll("\n", "&#10;")}"`)
    .join("");
}

function escaped(text: string): string {
  return text
    .replace(/[&<>"]/g, (character) => MARKUP[character] ?? character)
    .replace(UNWRITABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function seconds(ms: number): string {
  return (ms / 1000).toFixed(3);
}
