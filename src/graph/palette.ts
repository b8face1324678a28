import type { GraphNode } from "./graph.js";

export interface Palette {
  paper: string;
  border: string;
  text: string;
  label: string;
  line: string;
  on_error: string;
  timeout: string;
  taken: string;
  nodes: Record<GraphNode["kind"], { fill: string; accent: string }>;
}

export const LIGHT: Palette = {
  paper: "#ffffff",
  border: "#e2e8f0",
  text: "#0f172a",
  label: "#475569",
  line: "#8190a5",
  on_error: "#d92d3f",
  timeout: "#b45309",
  taken: "#15803d",
  nodes: {
    trigger: { fill: "#f1f5f9", accent: "#475569" },
    agent: { fill: "#eff6ff", accent: "#2563eb" },
    code: { fill: "#ecfeff", accent: "#0e7490" },
    grader: { fill: "#faf5ff", accent: "#9333ea" },
    human: { fill: "#fff7e0", accent: "#b45309" },
  },
};

export const DARK: Palette = {
  paper: "#0d1117",
  border: "#273040",
  text: "#f1f5f9",
  label: "#a9b6c8",
  line: "#6b7a90",
  on_error: "#f87171",
  timeout: "#fbbf24",
  taken: "#4ade80",
  nodes: {
    trigger: { fill: "#1e293b", accent: "#a9b6c8" },
    agent: { fill: "#13233f", accent: "#6ea8fe" },
    code: { fill: "#0c2a33", accent: "#3cc8de" },
    grader: { fill: "#261a3d", accent: "#c99bfd" },
    human: { fill: "#33260c", accent: "#fbbf24" },
  },
};
