import type { ToolMock } from "../runtime/host.js";
import { DEFAULT_TOOLS } from "../spec/tool-names.js";
import type { HostTool } from "../tools/host-tool.js";
import type { Mock } from "./case-schema.js";
import { matchesPartly } from "./match.js";

/** As a mock's `tool`, it stands for every host tool. */
export const ANY_HOST_TOOL = "*";

export function isHostTool(name: string): boolean {
  return !name.startsWith("archmax_") && !DEFAULT_TOOLS.includes(name);
}

/** Answers each call with the first mock that matches it and is not used up. */
export function mockAnswers(mocks: readonly Mock[]): ToolMock {
  const uses = new Map<Mock, number>();
  return ({ tool, input }) => {
    const mock = mocks.find(
      (candidate) =>
        (candidate.tool === tool || (candidate.tool === ANY_HOST_TOOL && isHostTool(tool))) &&
        (uses.get(candidate) ?? 0) < (candidate.times ?? Number.POSITIVE_INFINITY) &&
        matchesPartly(input, candidate.whenInput ?? {}),
    );
    if (!mock) return undefined;
    uses.set(mock, (uses.get(mock) ?? 0) + 1);
    if (mock.error !== undefined) return { error: mock.error };
    return { result: typeof mock.result === "string" ? mock.result : JSON.stringify(mock.result) };
  };
}

/** A tool for each mocked name that the host does not provide, so that states which grant it can call it. */
export function standIns(mocks: readonly Mock[], provided: object = {}): Record<string, HostTool> {
  const names = mocks
    .map(({ tool }) => tool)
    .filter((name) => name !== ANY_HOST_TOOL && isHostTool(name) && !Object.hasOwn(provided, name));
  return Object.fromEntries(names.sort().map((name) => [name, standIn(name)]));
}

function standIn(name: string): HostTool {
  return {
    description: name,
    inputSchema: { type: "object", additionalProperties: true },
    handler(input) {
      throw new Error(`No mock of '${name}' matches ${JSON.stringify(input)}, and the host has no such tool.`);
    },
  };
}
