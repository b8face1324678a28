// Free of Node, so that a browser can use it too.
export type { Drawing, DrawnEdge, DrawnNode } from "./drawing.js";
export { graphOf } from "./graph.js";
export { layOut, TYPE } from "./layout.js";
export { type PathTaken, pathTaken } from "./path-taken.js";
