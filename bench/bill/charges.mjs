import { plainJson } from "../../test/support/provider-apis.mjs";

const PRICES = { uncached: 1.25, cached: 0.1, output: 5 };

/**
 * The bill for one conversation's requests, in characters as they went over the wire. Nothing is cached before the
 * first. `repaid` counts the requests that do not begin with the whole of the one before.
 */
export function billOf(requests) {
  const sent = [];
  const total = { uncached: 0, cached: 0, output: 0, calls: requests.length, repaid: 0 };
  for (const { head, items, answer } of requests) {
    const text = [...head, ...items].map(plainJson).join("");
    const cached = Math.max(0, ...sent.map((earlier) => sharedLength(earlier, text)));
    total.cached += cached;
    total.uncached += text.length - cached;
    total.output += [answer.text ?? "", ...(answer.calls ?? []).map(plainJson)].join("").length;
    if (!text.startsWith(sent.at(-1) ?? "")) total.repaid++;
    sent.push(text);
  }
  return { ...total, bill: Object.entries(PRICES).reduce((sum, [name, price]) => sum + price * total[name], 0) };
}

function sharedLength(left, right) {
  if (right.startsWith(left)) return left.length;
  let length = 0;
  while (left[length] === right[length]) length++;
  return length;
}
