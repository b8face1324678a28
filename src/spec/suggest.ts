const LONGEST_NAME = 100;

/** The candidate that `name` is probably a misspelling of, if there is one. */
export function nearest(name: string, candidates: Iterable<string>, mostEdits = 3): string | undefined {
  if (name.length > LONGEST_NAME) return undefined;
  const typed = plain(name);
  let best: string | undefined;
  let tolerance = Math.min(mostEdits, Math.ceil(typed.length / 4));
  for (const candidate of candidates) {
    const meant = plain(candidate);
    if (candidate === name || Math.abs(meant.length - typed.length) > tolerance) continue;
    const distance = editDistance(typed, meant);
    if (distance > tolerance || distance >= meant.length) continue;
    best = candidate;
    tolerance = distance - 1;
  }
  return best;
}

/** A sentence to append: the likely name, or `otherwise`. */
export function didYouMean(name: string, candidates: Iterable<string>, otherwise: string): string {
  const meant = nearest(name, candidates);
  return meant === undefined ? otherwise : `Did you mean '${meant}'?`;
}

function plain(name: string): string {
  return name.toLowerCase().replace(/[-_ ]/g, "");
}

/** Insertions, deletions, replacements and swaps of neighbours each count as one. */
function editDistance(left: string, right: string): number {
  let beforeLast: number[] = [];
  let last = Array.from({ length: right.length + 1 }, (_, column) => column);
  for (let row = 1; row <= left.length; row++) {
    const current = [row];
    for (let column = 1; column <= right.length; column++) {
      const swapped = row > 1 && left[row - 1] === right[column - 2] && left[row - 2] === right[column - 1];
      current[column] = Math.min(
        (last[column] ?? 0) + 1,
        (current[column - 1] ?? 0) + 1,
        (last[column - 1] ?? 0) + (left[row - 1] === right[column - 1] ? 0 : 1),
        swapped ? (beforeLast[column - 2] ?? 0) + 1 : Number.POSITIVE_INFINITY,
      );
    }
    [beforeLast, last] = [last, current];
  }
  return last[right.length] ?? 0;
}
