export const PRELUDE_FILE = "<sandbox>";

/**
 * Runs inside the interpreter, once, before any script. It evaluates to a function from the host's callbacks to the
 * entry points. Only primitives cross to the host, which enforces every limit itself. A script's own text
 * crosses as JSON, because the library drops a byte order mark from the start of a string.
 */
export const PRELUDE = `(hostCall, hostLog, hostFinish, hostFail) => {
  "use strict";
  const { parse, stringify } = JSON;
  const { create, defineProperty } = Object;
  const { imul } = Math;
  const { set } = Reflect;
  const { Error, Promise, String, TypeError } = globalThis;
  const global = globalThis;

  const define = (name, value) => defineProperty(global, name, { value, writable: true, configurable: true });

  const same = (script) => script;
  const carrier = Object.freeze({
    defineCodeState: same,
    defineHook: same,
    ok: () => ({ verdict: "ok" }),
    veto: (reason) => ({ verdict: "veto", reason }),
    correct: (reason) => ({ verdict: "correct", reason }),
  });

  // A thrown value that is no Error has no stack, so its place is noted as it is thrown.
  let lastThrown;
  function thrown(value) {
    if (!(value instanceof Error) && lastThrown?.value !== value) lastThrown = { value, stack: new Error().stack };
    return value;
  }

  const module = Object.seal({ carrier, thrown, exported: undefined });
  defineProperty(global, "__archmax", { value: module });
  define("defineCodeState", same);
  define("defineHook", same);
  define("args");
  define("tools");

  // Mulberry32.
  let randomState = 0;
  Math.random = function random() {
    randomState = (randomState + 0x6d2b79f5) | 0;
    let bits = imul(randomState ^ (randomState >>> 15), randomState | 1);
    bits ^= bits + imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 4294967296;
  };

  function readable(key, value) {
    if (typeof value === "bigint" || value instanceof Error || value instanceof RegExp) return String(value);
    return value instanceof Map || value instanceof Set ? [...value] : value;
  }

  function show(value) {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return stringify(value, readable) ?? "undefined";
    } catch (error) {
      return "[an object with no JSON form: " + error?.message + "]";
    }
  }

  let isMuted = false;
  function log(...values) {
    if (!isMuted) isMuted = !hostLog(stringify(values.map(show).join(" ")));
  }
  define("console", { log, info: log, warn: log, error: log, debug: log });

  let waiting;
  const toolFunction = (name) => (input) => {
    // Made here so that its stack holds the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => {
      const fail = (message) => {
        error.message = message;
        reject(error);
      };
      let json;
      try {
        json = input === undefined ? "{}" : stringify(input);
        if (json === undefined) throw new TypeError("it is a " + typeof input);
      } catch (cause) {
        return fail("the argument of " + name + " has no JSON form: " + cause?.message);
      }
      const idOrRefusal = hostCall(name, json);
      if (typeof idOrRefusal === "string") fail(idOrRefusal);
      else waiting[idOrRefusal] = { resolve, fail };
    });
  };

  function deliver(id, ok, text) {
    const { resolve, fail } = waiting[id];
    delete waiting[id];
    (ok ? resolve : fail)(text);
  }

  let kind, args, tools;
  function begin(json) {
    const setup = parse(json);
    ({ kind, args, seed: randomState } = setup);
    waiting = create(null);
    isMuted = false;
    module.exported = lastThrown = undefined;
    tools = create(null);
    for (let index = 0; index < setup.tools.length; index++) {
      const { name, key } = setup.tools[index];
      const value = toolFunction(name);
      if (key !== name) defineProperty(tools, name, { value, writable: true, configurable: true });
      tools[key] = value;
    }
    set(global, "args", args);
    set(global, "tools", tools);
    if (kind === "hook") for (const name of ["ok", "veto", "correct"]) define(name, carrier[name]);
  }

  function finish(value) {
    if (kind === "repl" && value !== undefined) return hostFinish(stringify(show(value)));
    if (kind !== "hook" || typeof value?.verdict !== "string") return hostFinish();
    hostFinish(stringify(show(value.reason ?? "")), value.verdict);
  }

  function fail(error) {
    try {
      if (error instanceof Error) hostFail(String(error), String(error.stack));
      else hostFail("Uncaught " + show(error), lastThrown?.value === error ? String(lastThrown?.stack) : "");
    } catch {
      hostFail("Uncaught value that cannot be shown", "");
    }
  }

  async function watch(completion) {
    try {
      const { value } = await completion;
      if (module.exported === undefined) return finish(await value);
      const main = module.exported[0];
      if (typeof main !== "function") throw new TypeError("the default export is not a function");
      finish(await main({ ...args, tools }));
    } catch (error) {
      fail(error);
    }
  }

  return { begin, watch, deliver };
}`;
