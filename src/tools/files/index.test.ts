import { execFileSync } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { type Entry, scopeOf, variablesOf } from "../../../test/support/scope.js";
import { messageOf } from "../../base/errors.js";
import { limits } from "../../base/limits.js";
import { pathGate } from "../../policy/judge.js";
import { type MountBackend, type MountOption, openMounts } from "../../workspace/mounts.js";
import { fileTools } from "./index.js";
import { openFiles } from "./open-files.js";

function folderWith(files: Record<string, string>): string {
  const root = mkdtempSync(join(tmpdir(), "archmax-files-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

function workspace(onDisk: Record<string, string> = {}, options?: Record<string, MountOption>, forbid: Entry[] = []) {
  const root = folderWith(onDisk);
  const mounts = openMounts(root, options, ["open", "closed"]);
  const gate = pathGate(scopeOf({ forbid, host: { mounts: mounts.policy } }), "grep", variablesOf());
  const sessionFiles = new Map([["old/a.txt", { blob: "hash", size: 3 }]]);
  const files = openFiles({ sessionFiles, readBlob: async () => Buffer.from("old"), mounts, gate });
  async function run(
    name: string,
    args: Record<string, unknown>,
    reader: "model" | "script" = "model",
  ): Promise<string> {
    try {
      return (await fileTools.find((tool) => tool.name === name)?.run(args, { files, reader })) ?? "";
    } catch (error) {
      return `Error: ${messageOf(error)}`;
    }
  }
  return { root, files, run };
}

describe("the file tools", () => {
  it("fit in 2,600 characters", () => {
    const tools = fileTools.map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    }));
    expect(JSON.stringify(tools).length).toBeLessThanOrEqual(2600);
  });

  it("stage session writes, and see them", async () => {
    const { files, run } = workspace();
    await run("move_file", { source: "old/a.txt", destination: "new/b.txt" });
    await run("edit_file", { file_path: "new/b.txt", old_string: "ol", new_string: "$&" });
    expect(files.changes).toMatchObject([
      { path: "new/b.txt", size: 3 },
      { path: "old/a.txt", blob: null },
    ]);
    expect([await files.readText("/new//b.txt"), await run("ls", {})]).toEqual(["$&d", "new/"]);
  });

  it.each([
    ["write_file", { file_path: "old", content: "" }, "is a folder"],
    ["write_file", { file_path: "scratchpad", content: "" }, "is a folder"],
    ["write_file", { file_path: "old/a.txt/b", content: "" }, "is a file"],
    ["read_file", { file_path: "none" }, "not found"],
    ["read_file", { file_path: "old/a.txt", offset: 1 }, "past the end"],
    ["ls", { path: "none" }, "not found"],
    ["edit_file", { file_path: "old/a.txt", old_string: "x", new_string: "" }, "is not in"],
    ["edit_file", { file_path: "AGENTS.md", old_string: "aa", new_string: "" }, "2 times"],
    ["copy_file", { source: "AGENTS.md", destination: "old/a.txt" }, "already exists"],
    ["move_file", { source: "old/a.txt", destination: "old/a.txt", overwrite: true }, "same file"],
    ["remove_file", { file_path: "AGENTS.md" }, "read-only"],
  ])("refuse %s %j", async (tool, args, cause) => {
    const { files, run } = workspace({ "AGENTS.md": "aaa" });
    expect(await run(tool, args)).toMatch(new RegExp(`^Error: .*${cause}`));
    expect(files.changes).toEqual([]);
  });

  it("keep a BOM and CRLF through an edit, and copy bytes exactly", async () => {
    const { files, run } = workspace();
    await files.write("a", "\uFEFFone\r\ntwo\r\n");
    await run("edit_file", { file_path: "a", old_string: "\ntwo", new_string: "\n2\n3" });
    expect(Buffer.from(await files.read("a")).toString()).toBe("\uFEFFone\r\n2\r\n3\r\n");
    expect(await run("read_file", { file_path: "a" }, "script")).toBe("one\r\n2\r\n3\r\n");
    expect(await run("read_file", { file_path: "a", offset: 1, limit: 1 })).toBe(
      "2\r\n[1 more of 3 lines remain; continue with offset 2.]",
    );
    await files.write("b", Uint8Array.of(0xff, 0));
    await run("copy_file", { source: "b", destination: "c" });
    expect([[...(await files.read("c"))], await run("read_file", { file_path: "c" })]).toEqual([
      [0xff, 0],
      expect.stringContaining("binary"),
    ]);
  });

  it("let a model page through a huge line to its end", async () => {
    const { files, run } = workspace();
    const text = `head\nx${"😀".repeat(70_000)}\n${"line\n".repeat(3000)}tail`;
    await files.write("a", text);
    let read = "";
    for (let offset = 0; !Number.isNaN(offset); ) {
      const page = await run("read_file", { file_path: "a", offset });
      expect([page.length < 60_000, page.isWellFormed()]).toEqual([true, true]);
      read += page.replace(/(\n\[This|\[\d).*\]$/, "");
      offset = Number(/offset (\d+)\.\]$/.exec(page)?.[1]);
    }
    expect(read).toBe(text);
  });

  it("search literally, and say when they stop", async () => {
    const { run } = workspace({ "skills/open/a.md": "a.*\r\nno\r\na.* a.*", "skills/open/b/c.txt": "a.*" });
    const grep = (args: object) => run("grep", { pattern: "a.*", ...args });
    expect(await grep({ glob: "*.md" })).toBe("skills/open/a.md:1:a.*\nskills/open/a.md:3:a.* a.*");
    expect(await grep({ output_mode: "count" })).toBe("skills/open/a.md:2\nskills/open/b/c.txt:1");
    expect(await grep({ path: "skills/open/b/c.txt", glob: "*.txt", output_mode: "files_with_matches" })).toBe(
      "skills/open/b/c.txt",
    );
    expect(await grep({ max_count: 1 })).toMatch(/^skills\/open\/a.md:1:a.\*\n\[Stopped/);
    expect(await run("glob", { pattern: "*", path: "skills/open" })).toBe("skills/open/a.md");
  });
});

describe("mounts", () => {
  const writable = { data: { path: "data", readOnly: false } };

  it("never follow a link out, or to a denied path", async () => {
    const onDisk = { ".env": "SECRET", "data/a": "fine", "data/hidden/b": "SECRET", "skills/closed/c": "SECRET" };
    const { root, files, run } = workspace(onDisk, writable, [{ tool: "*", paths: ["data/hidden/**"] }]);
    const links = {
      env: "../.env",
      up: "..",
      broken: "../new",
      loop: "loop",
      self: ".",
      denied: "hidden/b",
      alias: "a",
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, "data", name));
    execFileSync("mkfifo", [join(root, "data/pipe")]);

    expect(await files.walk()).toEqual(["data/a", "data/alias", "old/a.txt"]);
    expect(await files.list("data/self")).toEqual(["data/self/a", "data/self/alias", "data/self/self/"]);
    for (const name of ["env", "up/.env", "up/new", "broken", "loop", "denied", "self/hidden/b", "pipe", "a/b"]) {
      for (const tool of ["read_file", "write_file"]) {
        const answer = await run(tool, { file_path: `data/${name}`, content: "x" });
        expect(answer).toMatch(/^Error: /);
        expect(answer).not.toContain(root);
      }
    }
    expect(readdirSync(root)).toEqual([".env", "data", "skills"]);
  });

  it("write at once, and lose nothing to a move onto an alias", async () => {
    const { root, files, run } = workspace({ "data/a": "a" }, writable);
    symlinkSync("a", join(root, "data/alias"));
    expect(await run("move_file", { source: "data/a", destination: "data/alias", overwrite: true })).toContain(
      "same file",
    );
    await files.remove("data/alias");
    await run("move_file", { source: "data/a", destination: "data/b/c" });
    expect([readdirSync(join(root, "data")), readFileSync(join(root, "data/b/c"), "utf8"), files.changes]).toEqual([
      ["b"],
      "a",
      [],
    ]);
  });

  it("refuse a huge file without reading it", async () => {
    const { root, run } = workspace({ "data/a": "" }, writable);
    truncateSync(join(root, "data/a"), limits.sessionFileBytes + 1);
    expect(await run("grep", { pattern: "x" })).toContain("[Not searched: 'data/a' has");
  });

  it("hide the workspace's own entries in a mount around it", async () => {
    const hidden = [".env", ".env.local", "archmax.config.ts", "sessions/db", "workflows/w/a", "skills/closed/a"];
    const { files, run } = workspace(Object.fromEntries([...hidden, "notes.md"].map((path) => [path, "x"])), {
      all: { path: ".", readOnly: false },
    });
    expect([await files.walk("all"), await files.list("all")]).toEqual([["all/notes.md"], ["all/notes.md"]]);
    for (const path of [...hidden, "archmax.config.js", "AGENTS.md"]) {
      expect(await run("write_file", { file_path: `all/${path}`, content: "" })).toContain("BLOCKED");
    }
  });

  it("serve a host's backend, by the longest prefix", async () => {
    const backend: MountBackend = {
      stat: async (path) => (path === "" ? { type: "folder" } : { type: "file", size: 1 }),
      list: async () => [
        { name: "x", type: "file" },
        { name: "..", type: "folder" },
      ],
      read: async (path) => Buffer.from(path),
    };
    const { files } = workspace({ "data/a": "", "data/api/shadowed": "" }, { data: "data", "/data/api/": { backend } });
    expect([await files.walk("data"), await files.readText("data/api/x")]).toEqual([["data/a", "data/api/x"], "x"]);
  });

  it.each([
    [{ "Skills/x": "." }, "reserved"],
    [{ "/": "." }, "root"],
    [{ a: "none" }, "nothing at"],
    [{ a: "workflows" }, "private"],
    [{ a: ".", "a/": "." }, "another mount"],
    [{ a: { path: ".", readonly: false } }, "'readonly'"],
    [{ a: { backend: {} } }, "'stat'"],
  ])("refuse %j", (options, cause) => {
    const open = () => openMounts(folderWith({ "workflows/a": "" }), options as Record<string, MountOption>, []);
    expect(open).toThrow(
      expect.objectContaining({ name: "ConfigurationError", message: expect.stringContaining(cause) }),
    );
  });
});
