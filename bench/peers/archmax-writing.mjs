// This package with no tool marked `readOnly`, so that each call is synced before it runs.
import { openAgent as openMarked } from "./archmax.mjs";

export const openAgent = ({ tools, ...options }) =>
  openMarked({ ...options, tools: tools.map((tool) => ({ ...tool, readOnly: false })) });
