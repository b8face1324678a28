import type { ModelMessage, ModelRequest } from "./port.js";
import type { ModelSettings } from "./settings.js";

export interface CacheControl {
  type: "ephemeral";
  ttl?: "5m" | "1h";
}

const standIns = { user: "(empty message)", assistant: "(no reply)", tool: "(no output)" };

/** Never blank and always well-formed, since providers refuse both. It is "" only beside an assistant's calls. */
export function wireText(message: ModelMessage): string {
  if (/\S/.test(message.text)) return message.text.toWellFormed();
  return message.role === "assistant" && message.calls.length > 0 ? "" : standIns[message.role];
}

/** The marker for the stable prefix, for the models that cache only what is marked. The workflow outranks the settings. */
export function cacheControl(
  modelId: string,
  request: ModelRequest,
  settings: ModelSettings,
): CacheControl | undefined {
  const enabled = request.promptCache?.enabled ?? settings.promptCache ?? true;
  if (!enabled || !/claude|anthropic/i.test(modelId) || request.system.stable === "") return undefined;
  return { type: "ephemeral", ttl: request.promptCache?.ttl ?? settings.promptCacheTtl };
}

/**
 * Whether later requests will extend this one, so that caching all of it pays. That is asked for with a marker on the
 * request itself, which Anthropic moves to the last message: one that we moved would change bytes already sent.
 */
export function isContinued({ asker }: ModelRequest): boolean {
  return asker.purpose !== "summary" && asker.purpose !== "judge";
}

export function systemText({ stable, state }: ModelRequest["system"]): string {
  return stable && state ? `${stable}\n\n${state}` : stable || state;
}

/** `derive`, run once for each object. Further arguments must be the same whenever the object is. */
export function oncePerObject<Key extends object, Rest extends unknown[], Value>(
  derive: (key: Key, ...rest: Rest) => Value,
): (key: Key, ...rest: Rest) => Value {
  const known = new WeakMap<Key, Value>();
  return (key, ...rest) => {
    let value = known.get(key);
    if (value === undefined) {
      value = derive(key, ...rest);
      known.set(key, value);
    }
    return value;
  };
}
