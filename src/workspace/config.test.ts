import { expect, test } from "vitest";
import { workspace } from "../../test/support/workspace.js";
import { loadEnvironment } from "./config.js";

test(".env is read as people type it, under the real environment", () => {
  const typed = "\ufeffA=1\r\n  \r\nB = two # why\r\n  # note\r\nstray words\r\nexport C='x=#'\r\nD=file";
  expect(loadEnvironment(workspace({ ".env": typed }), { D: "real" })).toEqual({
    A: "1",
    B: "two",
    C: "x=#",
    D: "real",
  });
});
