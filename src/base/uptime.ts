/** Milliseconds on a clock that only goes forward. The first use of `performance` would add 2 ms to a start. */
export function uptimeMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}
