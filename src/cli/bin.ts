#!/usr/bin/env node
import module from "node:module";
import { startWarmUp } from "./warm-up.js";

// From Node 22 on, V8 keeps the compiled code of what is loaded next between runs.
(module as { enableCompileCache?(): unknown }).enableCompileCache?.();
startWarmUp(process.argv.slice(2));
await import("./main.js");
