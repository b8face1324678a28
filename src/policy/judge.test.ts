import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { entries, scopeOf, stateOf, variablesOf } from "../../test/support/scope.js";
import { CONTROL_TOOLS, DEFAULT_TOOLS } from "../spec/tool-names.js";
import { denialsFor, judge, pathGate } from "./judge.js";
import { canonicalPath } from "./paths.js";
import type { Denials, PolicyRule, Scope } from "./scope.js";
import { constraintsOf, mountsOf, skillsOf, surfaceOf } from "./surface.js";

function ruleOf(scope: Scope, tool: string, args: Record<string, unknown> = {}, values = {}): string {
  const verdict = judge(scope, { tool, args }, variablesOf(values));
  return verdict.allowed ? "allowed" : verdict.rule;
}

const granted = (glob: string, to: unknown, values = {}): boolean =>
  ruleOf(scopeOf({ allow: [{ tool: "mail", args: { to: [glob] } }] }), "mail", { to }, values) === "allowed";
const denied = (glob: string, to: unknown, values = {}): boolean =>
  ruleOf(scopeOf({ allow: ["mail"], forbid: [{ tool: "mail", args: { to: [glob] } }] }), "mail", { to }, values) !==
  "allowed";

describe("the surface", () => {
  const closed = { tools: { allow: entries("ls", "archmax_eval", "missing"), forbid: entries("archmax_reset") } };
  const shared = ["archmax_raise", "archmax_get_variables", "archmax_set_variables"];

  it("follows the state's type and the caller's role", () => {
    const surface = (parts: Parameters<typeof scopeOf>[0]) => surfaceOf(scopeOf({ machine: closed, ...parts }));
    expect(surface({})).toEqual(["ls", "archmax_eval", "archmax_advance", ...shared, "archmax_wait"]);
    expect(surface({ state: { type: "code", transitions: [] } })).toEqual(["ls", ...shared, "archmax_get_history"]);
    expect(surface({ role: "interpreter", host: { essentialTools: ["mail"] } })).toEqual(["ls", "mail"]);
    expect(surface({ role: "hook", forbid: ["*"] })).toEqual([...DEFAULT_TOOLS.slice(0, 9), "mail", "upload"]);
    expect(surface({ forbid: ["*"] })).toEqual(["archmax_advance"]);
    expect(surface({ forbid: ["*", "archmax_advance"] })).toEqual([]);
  });

  it("is exactly what may be called, and never holds a denied tool", () => {
    const tools = [...DEFAULT_TOOLS, ...CONTROL_TOOLS, "mail", "upload", "missing"];
    const some = fc.subarray(tools, { maxLength: 6 });
    const type = fc.constantFrom("agent", "human", "grader", "code");
    const role = fc.constantFrom("state", "interpreter", "hook");
    const property = fc.property(
      some,
      some,
      fc.option(some),
      some,
      some,
      type,
      role,
      (allow, forbid, always, never, above, type, role) => {
        const machine = { tools: { allow: always ? entries(...always) : undefined, forbid: entries(...never) } };
        const inherited = { tools: entries(...above), skills: [], mounts: [] };
        const scope = scopeOf({ allow, forbid, machine, inherited, role, state: { type } });
        const allowed = tools.filter((tool) => ruleOf(scope, tool) === "allowed");
        expect(allowed.toSorted()).toEqual(surfaceOf(scope).toSorted());
        for (const tool of [...never, ...above, ...(role === "hook" ? [] : forbid)])
          expect(allowed).not.toContain(tool);
      },
    );
    fc.assert(property, { seed: 1 });
  });

  it("lets a state's entries replace the workflow's, and tells the model so", () => {
    const machine = { tools: { allow: entries("mail"), forbid: entries({ tool: "*", paths: ["x/**"] }) } };
    const scope = scopeOf({ machine, allow: [{ tool: "mail", args: { to: ["${{who}}", "b"] } }] });
    expect(ruleOf(scope, "mail", { to: "c" }, { who: "a" })).toBe("tool.arguments");
    expect(constraintsOf(scope)).toEqual([
      "mail: only with to matching `${{who}}` or `b`",
      "any tool: never with paths matching `x/**`",
    ]);
  });
});

describe("argument guards", () => {
  it.each([
    [12, true, true],
    [["1", "12"], true, true],
    [["1", "2"], false, true],
    [[["1"]], false, true],
    [[], false, false],
    [{}, false, true],
    [null, false, false],
    [" 1\n", false, true],
    ["x/../1", false, true],
  ])("%j against 1*: granted %s, denied %s", (value, isGranted, isDenied) => {
    expect([granted("1*", value), denied("1*", value)]).toEqual([isGranted, isDenied]);
  });

  it.each([
    "https://x.test/docs/../admin",
    "https://x.test/docs/%2E%2e/admin",
    "https://x.test/docs/..%2fadmin",
    "https://x.test/docs/a%2fb/../../admin",
    "https://x.test/docs/..\\admin",
    "https://x.test/docs/.\t./admin",
    "https://x.test/docs/..;/admin",
    "https://me@X.TEST:443//%61dmin?x#y",
    "https://x.test./admin/",
    "https://x.test/docs/../admin\0",
  ])("sees where %j leads", (url) => {
    expect([granted("https://x.test/docs/**", url), denied("https://x.test/admin/**", url)]).toEqual([false, true]);
  });

  it.each(["a..b", "?next=../../admin", "a/../b", "a%2Fb", "café x", "//a", "#/../../admin"])(
    "leaves docs/%s legal",
    (rest) => {
      const url = `https://X.test/docs/${rest}`;
      expect([granted("https://x.test/docs/**", url), denied("https://x.test/admin/**", url)]).toEqual([true, false]);
    },
  );

  it.each(["%2e%2e/admin", "..%2Fadmin", ".\n./admin?x", "a%2fb/%2e%2e/%2e./admin", "../%61dmin#x"])(
    "sees where /docs/%j leads after a base URL",
    (rest) => {
      expect([granted("/docs/**", `/docs/${rest}`), denied("/admin/**", `/docs/${rest}`)]).toEqual([false, true]);
    },
  );

  it.each(["a%2Fb", "%2ea", "a/%2e%2e/b", "...", "50%"])("leaves /docs/%s legal with no origin", (rest) => {
    expect([granted("/docs/**", `/docs/${rest}`), denied("/admin/**", `/docs/${rest}`)]).toEqual([true, false]);
  });

  it("sees a climb that ends at a query or a control character", () => {
    expect(granted("/docs/*", "/docs/..?all")).toBe(false);
    expect(granted("https://x.test/docs/*", "https://x.test/docs/..\u0001")).toBe(false);
  });

  it.each([
    ["file:///private/**", "file://localhost/%70rivate/a"],
    ["file:///private/**", "file:/private/a"],
    ["https://*.bücher.test/**", "https://www.xn--bcher-kva.test/"],
  ])("denies with %s the other spelling %s", (glob, url) => {
    expect(denied(glob, url)).toBe(true);
  });

  it("does not take other parts of a URL for its host", () => {
    const hosts = ["a.x.test", "other.test?.x.test", "other.test#.x.test", "other.test\\.x.test"];
    expect(hosts.filter((host) => granted("https://*.x.test/**", `https://${host}/`))).toEqual(["a.x.test"]);
    expect(granted("https://x.test*/**", "https://x.test@other.test/")).toBe(false);
  });

  it("matches a variable's value literally, and lets a denial beat the same grant", () => {
    const text = fc.string({ unit: fc.constantFrom(..."ab*?[]{},\\/!.$\n"), maxLength: 6 });
    const property = fc.property(text, text, (who, other) => {
      const entry = { tool: "mail", args: { to: ["${{who}}"] } };
      expect([granted("${{who}}", who, { who }), granted("${{who}}", other, { who })]).toEqual([true, other === who]);
      expect(ruleOf(scopeOf({ allow: [entry], forbid: [entry] }), "mail", { to: who }, { who })).toBe("tool.forbidden");
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
    expect(granted("*${{who}}*", "a/b", { who: "" })).toBe(false);
    expect(granted("a\\${{who}}", "a\\b", { who: "*" })).toBe(false);
  });

  it.each([{}, { who: {} }, { who: { name: null } }, { who: { name: [] } }])("fails the state on %j", (values) => {
    const scope = scopeOf({ allow: [{ tool: "mail", args: { to: ["${{who.name}}"] } }] });
    expect(judge(scope, { tool: "mail", args: { to: "a" } }, variablesOf(values))).toMatchObject({ fatal: true });
  });

  it("matches exactly the elements of a list with .*", () => {
    const text = fc.string({ unit: fc.constantFrom("a", "*", "?", "{", "}", ",", "\\", "/"), maxLength: 2 });
    const property = fc.property(fc.array(text), text, (team, to) => {
      expect(granted("${{who.team.*}}", to, { who: { team } })).toBe(team.includes(to));
      for (const member of team) expect(denied("${{team.*}}", member, { team })).toBe(true);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
    expect(granted("${{team.*}}", ["a", 7], { team: [7, "a", "b"] })).toBe(true);
    expect(granted("${{team.*}}", ["a", "c"], { team: ["a", "b"] })).toBe(false);
    expect(denied("${{team.*}}", "a", { team: [] })).toBe(false);
  });

  it.each([
    ["${{team.*}}", {}],
    ["${{team.*}}", { team: "a" }],
    ["${{team.*}}", { team: ["a", ["b"]] }],
    ["${{team.*}}@example.com", { team: ["a"] }],
  ])("fails the state on %s with %j", (glob, values) => {
    expect(ruleOf(scopeOf({ allow: [{ tool: "mail", args: { to: [glob] } }] }), "mail", { to: "a" }, values)).toBe(
      "guard.unresolved",
    );
  });

  it("hands a child its denials resolved, without showing it their values", () => {
    const machine = { tools: { forbid: entries({ tool: "mail", args: { to: ["${{who}}"] } }) } };
    const inherited = denialsFor(scopeOf({ machine }), variablesOf({ who: "${{x}}*" })) as Denials;
    const child = scopeOf({ allow: ["mail"], inherited });
    expect(["${{x}}*", "${{x}}a"].map((to) => ruleOf(child, "mail", { to }))).toEqual(["tool.forbidden", "allowed"]);
    expect(constraintsOf(child)).toEqual([]);
    expect(denialsFor(scopeOf({ machine }), variablesOf())).toMatchObject({ rule: "guard.unresolved" });
  });
});

describe("paths", () => {
  it("canonicalises to a fixed point", () => {
    const property = fc.property(fc.string({ unit: fc.constantFrom("a", ".", "..", "/", "\\", " ") }), (written) => {
      const once = canonicalPath(written);
      fc.pre("path" in once);
      expect(canonicalPath(once.path)).toEqual(once);
      expect(once.path).not.toMatch(/(^|\/)\.\.?(\/|$)|^\/|\/\/|\/$|\\/);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it.each([
    ["/reports//a.md", "allowed"],
    ["scratchpad/workflows/a", "allowed"],
    ["reports/../notes.md", "tool.arguments"],
    ["reports/SECRET/a", "tool.forbidden"],
    ["scratchpad/cafe\u0301", "tool.forbidden"],
    ["a/../../b", "path.invalid"],
    ["reports/a\0", "path.invalid"],
    [5, "path.invalid"],
    ["Workflows\\w", "path.unreachable"],
    ["skills/closed/a", "skill.not-enabled"],
    ["skills/open/a", "path.read-only"],
    ["AGENTS.md", "path.read-only"],
    ["large_tool_results/a", "path.read-only"],
  ])("judges a write to %j: %s", (file_path, rule) => {
    const forbid = [{ tool: "*", paths: ["/reports/secret/**", "**/café"] }];
    expect(
      ruleOf(scopeOf({ allow: [{ tool: "write_file", paths: ["reports/**"] }], forbid }), "write_file", { file_path }),
    ).toBe(rule);
  });

  it("gives a tool what was checked, and checks what a link leads to", () => {
    const scope = scopeOf({ allow: ["upload"], forbid: [{ tool: "upload", paths: ["b"] }] });
    const call = { tool: "upload", args: { files: ["/a", "x/../c"] } };
    expect(judge(scope, call, variablesOf())).toEqual({ allowed: true, args: { files: ["a", "c"] } });
    expect(judge(scope, call, variablesOf(), () => "b")).toMatchObject({ rule: "tool.forbidden" });
    expect(judge(scope, call, variablesOf(), () => null)).toMatchObject({ rule: "path.link" });
  });

  it("runs only the scripts of a skill", () => {
    const rules = ["skills/open/a.js", "scratchpad/a.js"].map((file_path) =>
      ruleOf(scopeOf(), "archmax_run", { file_path }),
    );
    expect(rules).toEqual(["allowed", "script.outside-skill"]);
  });

  it("gates a search by the tool's grants and denials", () => {
    const forbid = [{ tool: "grep", args: { path: ["a/hidden/**"] } }];
    const scope = scopeOf({ allow: [{ tool: "grep", paths: ["a", "*.md"] }], forbid });
    const gate = pathGate(scope, "grep", variablesOf());
    const paths = ["a/x", "a/hidden/x", "b/x", "scratchpad/x"];
    expect(paths.filter((path) => gate(path, "read") === undefined)).toEqual(["a/x", "scratchpad/x"]);
    expect(ruleOf(scope, "grep")).toBe("tool.arguments");
  });
});

describe("skills and mounts", () => {
  const host = {
    mounts: new Map([
      ["docs", { governed: false, readOnly: true }],
      ["docs/private", { governed: true, readOnly: false }],
    ]),
  };
  const grant = (access?: "read" | "read_write") => ({ allow: [{ mount: "/docs/private/", access }], forbid: [] });
  const writer = stateOf({ slug: "b", mounts: grant("read_write"), skills: { allow: ["closed"], forbid: [] } });

  it("opens a governed mount only where it is named", () => {
    const write = (parts: Parameters<typeof scopeOf>[0]) =>
      ruleOf(scopeOf({ host, ...parts }), "write_file", { file_path: "docs/private/a" });
    expect(write({ others: [writer] })).toBe("mount.not-enabled");
    expect(write({ state: { mounts: grant() } })).toBe("mount.read-only");
    expect(write({ state: writer })).toBe("allowed");
    expect(write({ state: writer, machine: { mounts: grant("read") } })).toBe("mount.read-only");
    expect(write({ state: writer, inherited: { tools: [], skills: [], mounts: ["docs/private"] } })).toBe(
      "mount.not-enabled",
    );
  });

  it("gives a hook what any state is granted", () => {
    const hook = scopeOf({ host, role: "hook", others: [writer], state: { skills: { allow: [], forbid: ["open"] } } });
    expect(skillsOf(hook)).toEqual(["closed", "open"]);
    expect(mountsOf(hook)).toEqual([
      { mount: "docs", writable: false },
      { mount: "docs/private", writable: true },
    ]);
  });
});

describe("a host's rules", () => {
  const verdictOf = (deny: PolicyRule["deny"]) =>
    judge(scopeOf({ host: { rules: [{ id: "mine", deny }] } }), { tool: "ls", args: { path: "/a" } }, variablesOf());

  it("refuse with a reason, or by throwing", () => {
    expect(verdictOf(({ args }) => `no ${args.path}`)).toEqual({ allowed: false, rule: "mine", reason: "no a" });
    expect(verdictOf(() => JSON.parse("{"))).toMatchObject({ allowed: false, rule: "mine" });
  });

  it("cannot change the call", () => {
    expect(verdictOf(({ args }) => void Object.assign(args, { path: "workflows" }))).toEqual({
      allowed: true,
      args: { path: "a" },
    });
  });
});
