// Arbitrary valid workflows. Their scripts and hooks ask the tool `plan` what to do, so a driver controls them too.
import fc from "fast-check";
import { edges } from "./rig.js";

export const HOST_TOOLS = ["alpha", "beta", "gamma"];
export const CHILD_TOOL = "archmax_workflow_child";
const GRANTABLE = [...HOST_TOOLS, "write_file", CHILD_TOOL];

const followPlan = (tools: string) => `
  const { calls, verdict } = JSON.parse(await tools.plan({ state, phase }));
  for (const { name, args } of calls) await ${tools}[name]?.(args).catch(() => {});
  if (verdict === "throw") throw new Error("as planned");`;

const hook = (tools: string) => `export default async ({ tools, state, phase }) => {
  const alias = tools; ${followPlan(tools)}
  return { ok, veto, correct }[verdict]("as planned");
};`;

const SCRIPTS = {
  "scripts/run.js": `export default async ({ tools, state, phase }) => { ${followPlan("tools")} };`,
  "hooks/plain.js": hook("tools"),
  // Nothing in its source shows which tools it calls.
  "hooks/sly.js": hook("alias"),
};

/** The files of a random workspace, by path under `workflows/`. */
export function filesOf({ main, child }) {
  const scripts = (slug) => Object.entries(SCRIPTS).map(([path, source]) => [`${slug}/${path}`, source]);
  return { main, child, ...Object.fromEntries(["main", "child"].flatMap(scripts)) };
}

/** A quick, fixed sample unless the environment asks for another. */
export const SAMPLE = {
  seed: Number(process.env.PROPERTY_SEED ?? 1),
  numRuns: Number(process.env.PROPERTY_RUNS ?? 50),
  endOnFailure: true,
};

const seldom = <Value>(value: fc.Arbitrary<Value>) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: value });
const few = (names: string[], maxLength: number) => fc.subarray(names, { maxLength });

/** `gamma` is only ever granted for the account that the host has locked. */
const grant = (tool: string) => (tool === "gamma" ? { tool, args: { account: ["${{account}}"] } } : tool);

function stateNamed(slug: string, slugs: string[], grantable: string[]) {
  const others = slugs.filter((other) => other !== slug);
  const script = fc.constantFrom("hooks/plain.js", "hooks/sly.js", "hooks/sly.js");
  const hooks = seldom(fc.record({ script, max_iterations: fc.constant(1) }, { noNullPrototype: true }));
  return fc
    .record({
      type: fc.constantFrom("agent", "agent", "code", "grader", "human"),
      targets: fc.shuffledSubarray(others, { minLength: 1, maxLength: Math.min(2, others.length) }),
      terminal: seldom(fc.constant(true)),
      allow: few(grantable, 2),
      interprets: fc.boolean(),
      forbid: seldom(fc.constantFrom(...grantable, "archmax_set_variables")),
      on_error: seldom(fc.constantFrom(...others)),
      before: hooks,
      after: hooks,
    })
    .map(({ type, targets, terminal, allow, interprets, forbid, on_error, before, after }) => {
      if (type === "human") return { type, instructions: "Decide.", transitions: edges(...targets), before };
      const granted = [...allow, ...(type === "agent" && interprets ? ["archmax_eval"] : [])];
      return {
        type,
        ...(type === "code" ? { script: "scripts/run.js" } : { instructions: "Work.", budget: { maxTurns: 4 } }),
        transitions: terminal && type !== "grader" ? [] : edges(...targets),
        tools: { allow: granted.filter((tool) => tool !== forbid).map(grant), forbid: forbid ? [forbid] : [] },
        ...{ on_error, before, after },
      };
    });
}

function workflowOf(size: number, grantable: string[], hooked: boolean) {
  const slugs = Array.from({ length: size }, (_, index) => `s${index}`);
  return fc
    .record({
      states: fc.record(Object.fromEntries(slugs.map((slug) => [slug, stateNamed(slug, slugs, grantable)]))),
      always: seldom(fc.constantFrom(...grantable)),
      never: seldom(fc.constantFrom(...HOST_TOOLS)),
      sideDoor: seldom(fc.constantFrom(...slugs.slice(1))),
    })
    .map(({ states: drawn, always, never, sideDoor }) => {
      const states = structuredClone(drawn);
      const declaration = { requires: [{ name: "account", type: "string" }] };
      states.s0.triggers = { manual: declaration };
      if (sideDoor) states[sideDoor].triggers = { side: declaration };
      if (!hooked) for (const state of Object.values(states)) state.before = state.after = undefined;
      const allow_always = always && always !== never ? [grant(always)] : [];
      return { tools: { allow_always, forbid_always: never ? [never] : [] }, states };
    });
}

/** A workflow `main`, the workflow `child` that it may call, and the host's essential tools. */
export const randomWorkspace = fc.tuple(fc.integer({ min: 2, max: 6 }), fc.boolean()).chain(([size, hooked]) =>
  fc.record({
    main: workflowOf(size, GRANTABLE, hooked),
    child: workflowOf(2, HOST_TOOLS, hooked),
    essentialTools: seldom(fc.constant(["beta"])).map((tools) => tools ?? []),
  }),
);
