import { statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { workspace } from "../../../test/support/workspace.js";
import { Reserve } from "./purge.js";

vi.mock("node:fs", { spy: true });

it.each([
  ["roomy", 50e9, undefined],
  ["nearly full", 500e6, 1e6],
  ["just pruned", 1e6, undefined],
])("sets room aside only on a disk that will soon need it: %s", (_, free, expected) => {
  vi.mocked(statfsSync).mockReturnValue({ bsize: 1000, blocks: 100e6, bavail: free / 1000 } as never);
  const file = join(workspace(), "store.db");
  const reserved = () => statSync(`${file}-reserve`, { throwIfNoEntry: false })?.size;
  const reserve = new Reserve(file);
  reserve.keep();
  expect(reserved()).toBe(expected);
  reserve.release();
  expect(reserved()).toBeUndefined();
});
