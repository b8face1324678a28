import { shorten } from "../base/text.js";
import type { Host, ToolMock } from "../runtime/host.js";
import { DEFAULT_TOOLS } from "../spec/tool-names.js";
import type { HostTool } from "../tools/host-tool.js";
import type { Mock } from "./case-schema.js";
import { matchesPartly } from "./match.js";
import type { ObservedCall } from "./observe.js";

/** As a mock's `tool`, it stands for every host tool. */
export const ANY_HOST_TOOL = "*";

export function isHostTool(name: string): boolean {
  return !name.startsWith("archmax_") && !DEFAULT_TOOLS.includes(name);
}

/** What stands between one run of a case and the tools. */
export interface CaseTools {
  answer: ToolMock;
  /** Every call that governance let through, in order. */
  ran: ObservedCall[];
  /** Why the case fails: one for each call that was kept from its tool. */
  refusals: Set<string>;
}

interface ToolSetting {
  mocks: readonly Mock[];
  /** The workflow's `tests.realTools`. */
  realTools: readonly string[];
  hostTools: Host["tools"];
  /** The host's own mocks, which are asked after the case's. */
  hostMock: ToolMock | undefined;
}

/** A host tool that no mock answers runs only if it is `readOnly` or among `realTools`. */
export function caseTools({ mocks, realTools, hostTools, hostMock }: ToolSetting): CaseTools {
  const mocked = mockAnswers(mocks);
  const ran: ObservedCall[] = [];
  const refusals = new Set<string>();
  const answer: ToolMock = (call) => {
    const { tool, input } = call;
    ran.push({ name: tool, inputs: [input], blocked: false });
    const given = mocked(call) ?? hostMock?.(call);
    if (given || hostTools.get(tool)?.readOnly !== false || realTools.includes(tool)) return given;
    const error =
      `No mock of '${tool}' matches ${shorten(JSON.stringify(input), 500)}, and a case never runs a host tool that may change something. ` +
      "Mock the call, mark the tool readOnly: true if it only reads, or name it in tests.realTools in workflow.yaml.";
    refusals.add(error);
    return { error };
  };
  return { answer, ran, refusals };
}

/** Answers each call with the first mock that matches it and is not used up. */
function mockAnswers(mocks: readonly Mock[]): ToolMock {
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
export function standIns(mocks: readonly Mock[], provided: Host["tools"]): Record<string, HostTool> {
  const names = mocks
    .map(({ tool }) => tool)
    .filter((name) => name !== ANY_HOST_TOOL && isHostTool(name) && !provided.has(name));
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
