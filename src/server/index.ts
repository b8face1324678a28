export type { Connection } from "../sdk/server-options.js";
export type * from "./api-types.js";
export { createServer, type Server, type ServerOptions } from "./create-server.js";
export type { Engine, EngineFactory, EngineOptions, Schedule } from "./engine.js";
export { type Listener, listen } from "./listen.js";
export type { TokenInfo, Tokens } from "./tokens.js";
