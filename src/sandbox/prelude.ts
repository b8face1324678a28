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
  const { apply, set } = Reflect;
  const { Error, Promise, String, TypeError } = globalThis;
  const global = globalThis;

  const define = (name, value) => defineProperty(global, name, { value, writable: true, configurable: true });

  const same = (script) => script;
  const carrier = Object.freeze({
    defineCodeState: same,
    defineHook: same,
    defineCheck: same,
    ok: (summary) => (summary === undefined ? { verdict: "ok" } : { verdict: "ok", summary }),
    veto: (reason) => ({ verdict: "veto", reason }),
    correct: (reason) => ({ verdict: "correct", reason }),
  });

  // A thrown value that is no Error has no stack, so its place is noted as it is thrown.
  let lastThrown;
  function thrown(value) {
    if (!(value instanceof Error) && lastThrown?.value !== value) lastThrown = { value, stack: new Error().stack };
    return value;
  }

  // The engine would say only "not a function".
  function having(object, name) {
    if (object !== tools || object[name] !== undefined) return object;
    throw new TypeError(lacks(name));
  }
  const lacks = (name) => "tools." + name + " is not a function, since no such tool is available here. Check its name, and grant it under tools.allow, or for a check mark it readOnly";

  // For a tool that is called some other way, the last missing name that was read is the likely cause.
  let lastMissing;
  const noSuchTool = new Proxy(create(null), {
    get(_, name) {
      if (typeof name === "string" && name !== "then" && name !== "toJSON") lastMissing = name;
    },
  });

  const module = Object.seal({ carrier, thrown, having, exported: undefined });
  defineProperty(global, "__archmax", { value: module });
  define("defineCodeState", same);
  define("defineHook", same);
  define("defineCheck", same);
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

  // The engine has no locale data, and would ignore these arguments. By method, the position of the locale.
  const localised = [
    [Number, "toLocaleString", 0],
    [Array, "toLocaleString", 0],
    [Object, "toLocaleString", 0],
    [Object.getPrototypeOf(Uint8Array), "toLocaleString", 0],
    [Date, "toLocaleString", 0],
    [Date, "toLocaleDateString", 0],
    [Date, "toLocaleTimeString", 0],
    [String, "toLocaleLowerCase", 0],
    [String, "toLocaleUpperCase", 0],
    [String, "localeCompare", 1],
  ];
  for (const [{ prototype }, name, at] of localised) {
    const method = prototype[name];
    prototype[name] = function (...given) {
      if (given[at] === undefined && given[at + 1] === undefined) return apply(method, this, given);
      throw new RangeError(name + " takes no locale or options in a script, which has no Intl. Format the value yourself, or in a host tool");
    };
  }

  // An integer past 2^53 would be rounded, and so become another id.
  JSON.parse = function (text, reviver) {
    if (!/\\d{16}/.test(text)) return parse(text, reviver);
    return parse(text, function (key, read, context) {
      const isRounded = typeof read === "number" && !Number.isSafeInteger(read) && /^-?\\d+$/.test(context.source);
      const value = isRounded ? context.source : read;
      return typeof reviver === "function" ? apply(reviver, this, [key, value, context]) : value;
    });
  };

  // JSON would have {} or null for these.
  function sendable(key, value) {
    const isLost = typeof value === "object"
      ? value instanceof Map || value instanceof Set || value instanceof Error || value instanceof Promise
      : typeof value === "number" && !Number.isFinite(value);
    if (!isLost) return value;
    throw new TypeError((key ? "'" + key + "'" : "it") + " is " + (typeof value === "number" ? value : "a " + value.constructor.name));
  }

  function reasonOf(error, depth) {
    if (!(error instanceof Error)) return show(error);
    const inner = [...(Array.isArray(error.errors) ? error.errors : []), ...(error.cause === undefined ? [] : [error.cause])];
    const reasons = depth > 0 ? inner.slice(0, 5).map((each) => reasonOf(each, depth - 1)) : [];
    return reasons.length > 0 ? String(error) + ": " + reasons.join("; ") : String(error);
  }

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
        json = input === undefined ? "{}" : stringify(input, sendable);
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
    module.exported = lastThrown = lastMissing = undefined;
    tools = create(noSuchTool);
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
    hostFinish(stringify(show((value.verdict === "ok" ? value.summary : value.reason) ?? "")), value.verdict);
  }

  function fail(error) {
    try {
      const mayBeMissing = lastMissing !== undefined && error instanceof TypeError && error.message === "not a function";
      if (mayBeMissing) hostFail(String(error) + ". The script had read a missing tool: " + lacks(lastMissing), String(error.stack));
      else if (error instanceof Error) hostFail(reasonOf(error, 3), String(error.stack));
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
