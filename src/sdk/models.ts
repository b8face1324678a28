import { checkLimits } from "../base/errors.js";
import { FairLane } from "../base/fair-lane.js";
import { toModel } from "../model/ai-sdk.js";
import type { ModelSettings } from "../model/environment.js";
import type { Model } from "../model/port.js";
import { modelNamed } from "../model/providers.js";
import type { Environment } from "../workspace/config.js";
import type { ModelRole, RuntimeOptions } from "./options.js";

/** Gives the model for a role and a declared id, making each once and only when it is first needed. */
export function modelResolver(
  { model, modelFactory }: Pick<RuntimeOptions, "model" | "modelFactory">,
  env: Environment,
  settings: ModelSettings,
): (role: ModelRole, id: string | undefined) => Model {
  const explicit = model && toModel(model, settings);
  const made = new Map<string, Model>();
  return (role, id) => {
    if (explicit) return explicit;
    const key = `${role} ${id ?? ""}`;
    let resolved = made.get(key);
    if (!resolved) {
      const custom = modelFactory?.(role, env, id);
      resolved = custom ? toModel(custom, settings) : modelNamed(id, settings, env);
      made.set(key, resolved);
    }
    return resolved;
  };
}

/** Gives the lane of a model's endpoint. */
export function modelLanes(maxModelCalls = 1_000): (model: Model) => FairLane {
  checkLimits({ maxModelCalls });
  const lanes = new Map<string, FairLane>();
  return ({ id, provider, endpoint = provider || id }) => {
    const lane = lanes.get(endpoint) ?? new FairLane(maxModelCalls, { hasShares: false });
    lanes.set(endpoint, lane);
    return lane;
  };
}
