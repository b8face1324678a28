import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readWorkflow } from "../spec/read-workflow.js";
import { type Drawing, graphOf, layOut, pathTaken } from "./index.js";
import { toMermaid } from "./mermaid.js";
import { toSvg } from "./svg.js";

function graphFrom(states: object, root = {}) {
  const { machine, yaml } = readWorkflow("w", JSON.stringify({ ...root, states }), {});
  if (!machine) throw new Error(JSON.stringify(yaml.diagnostics));
  return graphOf(machine);
}

const manual = { triggers: { manual: {} } };
const review = graphFrom({
  start: { ...manual, transitions: [{ to: "review" }], on_error: "end" },
  review: {
    type: "human",
    instructions: "Decide.",
    timeout: { after: "36h", to: "end" },
    transitions: [
      { to: "end", type: "approve" },
      { to: "start", type: "refine" },
    ],
  },
  end: {},
});

function linksOf(ids: string[]) {
  return review.edges.filter(({ id }) => ids.includes(id)).map(({ kind, from, to }) => `${from} ${kind} ${to}`);
}

test("tells triggers, transitions, timeouts and on_error routes apart", () => {
  expect(review.edges.map(({ from, kind, to, label }) => [from, kind, to, label])).toEqual([
    ["trigger:manual", "trigger", "start", undefined],
    ["start", "transition", "review", undefined],
    ["start", "on_error", "end", "on error"],
    ["review", "transition", "end", "approve"],
    ["review", "transition", "start", "refine"],
    ["review", "timeout", "end", "after 36h"],
  ]);
  expect(toMermaid(review)).toContain('s_start -.->|"on error"| s_end');
  expect(toMermaid(review)).toContain('s_review[/"review<br/><small>human</small>"/]:::human');
});

describe("the path taken", () => {
  const opening = [
    { kind: "trigger", reason: "manual", to: "start" },
    { kind: "sub-workflow", to: "start" },
    { kind: "agent", to: "review" },
  ] as const;

  test("marks the timeout, not the approval that leads to the same state", () => {
    const taken = pathTaken(review, [...opening, { kind: "timeout", to: "end" }]);
    expect(linksOf(taken.edges)).toEqual([
      "trigger:manual trigger start",
      "start transition review",
      "review timeout end",
    ]);
    expect(taken.current).toBe("end");
  });

  test("follows no edge for a reset, and passes over states that are gone", () => {
    const taken = pathTaken(review, [...opening, { kind: "reset", to: "start" }, { kind: "agent", to: "removed" }]);
    expect(linksOf(taken.edges)).toHaveLength(2);
    expect(taken).toMatchObject({ nodes: ["trigger:manual", "start", "review"], current: undefined });
  });
});

test("an author's text stays text", () => {
  const description = '"]; <script>&amp; `x` \u0000\ud800 %% fa:fa-x';
  const transitions = [{ to: "constructor", description }, { to: "1" }];
  const graph = graphFrom(
    { end: { ...manual, summary: description, transitions }, constructor: {}, 1: {} },
    { title: description },
  );
  const svg = toSvg(graph);
  expect(svg).toContain("&#60;script&#62;&#38;amp;");
  expect(svg.isWellFormed() && !/<script|\0|NaN/.test(svg)).toBe(true);
  expect(/\|"(.*)"\|/.exec(toMermaid(graph))?.[1]?.replace(/<br\/>|#\d+;/g, "")).toMatch(/^[\w .-]+$/);
});

function expectSound({ nodes, edges, width, height }: Drawing) {
  for (const node of nodes) {
    const inside =
      Math.abs(2 * node.x - width) + node.width <= width && Math.abs(2 * node.y - height) + node.height <= height;
    const overlapping = nodes.filter(
      (other) => 2 * Math.abs(node.x - other.x) < node.width + other.width && Math.abs(node.y - other.y) < node.height,
    );
    expect({ inside, overlapping: overlapping.length }).toEqual({ inside: true, overlapping: 1 });
  }
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const touches = (id: string, point = "") => {
    const [x, y] = point.split(",").map(Number);
    const node = byId.get(id);
    return Math.abs(x - node.x) <= node.width / 2 + 1 && Math.abs(y - node.y) <= node.height / 2 + 1;
  };
  const loose = edges.filter(
    ({ from, to, path }) => !touches(from, path.split(" ")[1]) || !touches(to, path.split(" ").at(-1)),
  );
  expect(loose).toEqual([]);
}

function numbered(routes: { to: number[]; onError?: number }[]) {
  const name = (index: number) => `s${index % routes.length}`;
  const states = routes.map(({ to, onError }, index) => ({
    slug: name(index),
    type: "agent" as const,
    transitions: [...new Set(to.map(name))].map((target) => ({ to: target, description: "Go there." })),
    onError: onError === undefined ? undefined : name(onError),
  }));
  return graphOf({
    slug: "w",
    states: new Map(states.map((state) => [state.slug, state])),
    triggers: new Map([["manual", { id: "manual", entry: "s0" }]]),
  });
}

test("any graph is drawn whole, with no box on another and each edge joined to its ends", () => {
  const route = fc.record({
    to: fc.array(fc.nat(20), { maxLength: 3 }),
    onError: fc.option(fc.nat(20), { nil: undefined }),
  });
  fc.assert(
    fc.property(fc.array(route, { minLength: 1, maxLength: 10 }), (routes) => expectSound(layOut(numbered(routes)))),
    { seed: 5, numRuns: 150 },
  );
});

test("a thousand tangled states go in one column", () => {
  const graph = numbered(Array.from({ length: 1000 }, (_, index) => ({ to: [index + 1, index * 37], onError: 999 })));
  const drawing = layOut(graph);
  expectSound(drawing);
  expect(new Set(drawing.nodes.map(({ x }) => x)).size).toBe(1);
  expect(drawing.edges).toHaveLength(graph.edges.length);
});
