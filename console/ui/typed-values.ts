// From what a person typed to the value that they meant. Where that is in doubt, they are asked and nothing is guessed.
import { losesDigits, readJson, significand } from "../../src/base/json.js";

export type Reading<Value = unknown> = { value: Value } | { problem: string };

const PLAIN = /^(\d*)(?:([.,])(\d*))?(e[+-]?\d+)?$/i;
/** Thousands that are marked by a space or an apostrophe, or by whichever of `.` and `,` is not the decimal mark. */
const GROUPED = /^([1-9]\d{0,2}([ .,'’])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?$/;

/** Either of `.` and `,` may be the decimal mark. `1,250` could be two numbers, as could `1.250` outside English. */
export function readNumber(typed: string, locale?: string): Reading<number> {
  const [, sign = "", text = ""] = /^([+\-−]?) ?(.*)$/s.exec(typed.normalize("NFKC").trim()) ?? [];
  const [, thousands, mark, units] = /^([1-9]\d{0,2})([.,])(\d{3})$/.exec(text) ?? [];
  if (mark === "," || (mark === "." && (1.5).toLocaleString(locale).includes(","))) {
    const decimal = `${thousands}${mark}${units}0`.replace(/[.,]?0+$/, "").replace(/[.,]\d{3}$/, "$&0");
    return { problem: `${text} could be either of two numbers. Write ${thousands}${units} or ${decimal}.` };
  }

  const plain = PLAIN.exec(text);
  const grouped = GROUPED.exec(text);
  const whole = plain?.[1] ?? grouped?.[1]?.replace(/\D/g, "") ?? "";
  const fraction = (plain ?? grouped)?.[3] ?? "";
  if (whole + fraction === "") return { problem: "This is not a number. Write it like 1250 or 12.50." };

  const written = `${whole || 0}.${fraction || 0}${plain?.[4] ?? ""}`;
  const value = Number(written);
  if (losesDigits(written) || significand(written) !== significand(value.toExponential())) {
    return { problem: "This has more digits than a number can hold, so it would be rounded." };
  }
  return { value: sign === "" || sign === "+" ? value : -value };
}

/** `typed` is as a `datetime-local` field gives it. The value is in UTC. */
export function readTime(typed: string, zone: "local" | "UTC"): Reading<string> {
  const onTheClock = Date.parse(`${typed}Z`);
  if (Number.isNaN(onTheClock)) return { problem: "This is not a date and time. Check its year." };
  if (zone === "UTC") return { value: new Date(onTheClock).toISOString() };

  // Each offset that the zone has around that day gives an instant, which counts if the zone has that offset then.
  const offsetAt = (time: number): number => new Date(time).getTimezoneOffset() * 60_000;
  const offsets = new Set([-1, 1].map((days) => offsetAt(onTheClock + days * 86_400_000)));
  const instants = [...offsets].filter((offset) => offsetAt(onTheClock + offset) === offset);
  if (instants.length === 1) return { value: new Date(typed).toISOString() };
  return instants.length === 0
    ? { problem: "There is no such time in your zone: the clocks go forward over it." }
    : { problem: "This time comes twice in your zone, as the clocks go back. Give it in UTC." };
}

export function readJsonText(typed: string): Reading {
  try {
    return readJson(typed);
  } catch (error) {
    return { problem: `This is not JSON: ${(error as Error).message}` };
  }
}
