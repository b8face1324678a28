#!/usr/bin/env node
import * as module from "node:module";

// From Node 22 on, V8 keeps the compiled code of what is loaded next between runs.
(module as { enableCompileCache?(): unknown }).enableCompileCache?.();
await import("./main.js");
