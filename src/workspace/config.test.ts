import { readdirSync, readFileSync } from "node:fs";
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

test("no documented setting is taken for a misspelling of another", () => {
  const pages = readdirSync("docs").filter((name) => name.endsWith(".md"));
  const manual = pages.map((name) => readFileSync(`docs/${name}`, "utf8")).join("");
  const names = [...new Set(manual.match(/ARCHMAX_\w+/g))];
  expect(names).toContain("ARCHMAX_API_BASE_URL");
  for (const name of [...names, "DATABASE_URL"]) {
    expect(loadEnvironment(workspace({ ".env": `${name}=x` }), {})).toEqual({ [name]: "x" });
  }
});
