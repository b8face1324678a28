// Takes a model through a small workflow on the real runtime, and reads from its events what worked.
import { randomInt } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ArchmaxError } from "../../base/errors.js";
import { shorten } from "../../base/text.js";
import type { Model } from "../../model/port.js";
import { CALL_AS_TEXT_NOTE, CUT_OFF_NOTE } from "../../prompt/platform.js";
import { createAgent } from "../../sdk/agent.js";
import type { TurnInput } from "../../sdk/inputs.js";
import type { RuntimeEvent } from "../../session/events.js";
import type { Outcome } from "../../session/views.js";
import type { ModelOptions } from "../../spec/machine.js";
import { openSqliteStore } from "../../store/sqlite/index.js";
import { COLOURS, twoColourPicture } from "./picture.js";

/** A `warning` is something that a workflow can do without. */
export interface Check {
  name: "connection" | "tool call" | "variable" | "change of state" | "cache hit" | "image";
  status: "ok" | "warning" | "failed" | "skipped";
  detail: string;
}

type Finding = Omit<Check, "name">;

/** One turn of the trial. */
interface Seen {
  events: RuntimeEvent[];
  outcome?: Outcome;
  error?: string;
}

const MOST_MODEL_CALLS = 10;

export async function checkModel(model: Model, modelOptions: ModelOptions, signal: AbortSignal): Promise<Check[]> {
  const rootDir = mkdtempSync(join(tmpdir(), "archmax-doctor-"));
  const sessionStore = openSqliteStore({ memory: true });
  try {
    mkdirSync(join(rootDir, "workflows/doctor"), { recursive: true });
    writeFileSync(join(rootDir, "workflows/doctor/workflow.yaml"), JSON.stringify(trial(model, modelOptions)));
    const code = `K${randomInt(10_000, 100_000)}`;
    const inputSchema = { type: "object", properties: {} };
    const tools = {
      get_code: { description: "Gives the code.", inputSchema, handler: () => code },
      close_check: { description: "Closes the check.", inputSchema, handler: () => "Closed." },
    };
    let events: RuntimeEvent[] = [];
    const onEvent = (event: RuntimeEvent): void => void events.push(event);
    const agent = await createAgent({ workspace: { rootDir, sessionStore }, env: {}, model, tools, onEvent });

    async function send(input: TurnInput): Promise<Seen> {
      events = [];
      try {
        return { outcome: await agent.workflow.send("doctor", input, { signal }), events };
      } catch (error) {
        if (signal.aborted || !(error instanceof ArchmaxError)) throw error;
        return { error: error.message, events };
      }
    }
    return await checks(send, code).finally(() => agent.close());
  } finally {
    await sessionStore.close();
    rmSync(rootDir, { recursive: true, force: true });
  }
}

function trial({ id }: Model, modelOptions: ModelOptions): object {
  // No provider caches a short prompt: the least is 1,024 tokens, and 4,096 on some Claude and Gemini models.
  const filler = "This sentence only makes the prompt long enough to cache. ".repeat(
    /claude|gemini/i.test(id) ? 400 : 90,
  );
  return {
    instructions: `This is a check of the connection. Do exactly as the state says, and answer briefly.\n\n${filler}`,
    settings: { modelOptions },
    budget: { maxModelCalls: MOST_MODEL_CALLS },
    tools: { allow_always: [] },
    states: {
      first: {
        triggers: { manual: {} },
        instructions: "Call get_code. Then set the variable `code` to what it gave. Then advance to `second`.",
        tools: { allow: ["get_code"] },
        transitions: [{ to: "second", description: "The variable is set." }],
      },
      second: {
        instructions: "Call close_check once, and say that you are done. Answer any later question in words.",
        tools: { allow: ["close_check"] },
      },
    },
  };
}

async function checks(send: (input: TurnInput) => Promise<Seen>, code: string): Promise<Check[]> {
  const work = await send({ message: "Run the check." });
  if (!work.events.some(({ type }) => type === "model-usage")) {
    return [{ name: "connection", status: "failed", detail: work.error ?? "The model gave no answer." }];
  }
  const { colours, png } = twoColourPicture();
  const question = "This picture has two colours. Name them, in two words. Call no tool.";
  const look = await send({ message: question, attachments: [{ name: "picture.png", content: png }] });

  const ran = (name: string): boolean =>
    work.events.some((event) => event.type === "tool-result" && event.tool === name && event.status === "ok");
  const wasSet = work.outcome?.variables.code?.value === code || look.outcome?.variables.code?.value === code;
  const needsCalls = (finding: Finding): Finding =>
    ran("get_code") ? finding : { status: "skipped", detail: "It needs a tool call." };
  const found = (works: boolean, detail: string, problem: string): Finding =>
    works ? { status: "ok", detail } : { status: "failed", detail: work.error ?? `${problem} ${remedyFor(work)}` };
  const moved = ran("close_check") && work.outcome?.kind === "completed";
  return [
    { name: "connection", status: "ok", detail: "The model answers." },
    {
      name: "tool call",
      ...found(ran("get_code"), "It called a tool.", "It did not call the tool that it was told to."),
    },
    {
      name: "variable",
      ...needsCalls(found(wasSet, "It set a variable.", "It did not set the variable to the tool's result.")),
    },
    {
      name: "change of state",
      ...needsCalls(found(moved, "It moved on, and used the new state's tool.", "It did not finish the next state.")),
    },
    { name: "cache hit", ...cacheFinding([...work.events, ...look.events]) },
    { name: "image", ...imageFinding(look, colours) },
  ];
}

function remedyFor({ events }: Seen): string {
  const noted = (text: string): boolean => events.some((event) => event.type === "note" && event.text.includes(text));
  if (noted(CUT_OFF_NOTE)) return "Its answer was cut off. Raise ARCHMAX_MAX_TOKENS, or maxTokens in modelOptions.";
  const parsing = "--jinja for llama-server, --enable-auto-tool-choice and --tool-call-parser for vLLM";
  if (noted(CALL_AS_TEXT_NOTE)) return `It writes its calls as text. Have the server parse them: ${parsing}.`;
  if (events.some(({ type }) => type === "tool-called")) {
    return "Use a more capable model, and check that the server's context holds at least 8,000 tokens.";
  }
  return `Use a model that is trained for tools, and turn them on in a local server: ${parsing}.`;
}

function cacheFinding(events: RuntimeEvent[]): Finding {
  const calls = events.filter((event) => event.type === "model-usage");
  const total = (field: "inputTokens" | "cacheReadTokens"): number =>
    calls.reduce((sum, call) => sum + (call[field] ?? 0), 0);
  const [input, cached] = [total("inputTokens"), total("cacheReadTokens")];
  if (cached > 0)
    return {
      status: "ok",
      detail: `${cached} of ${input} input tokens came from the cache, in ${calls.length} calls.`,
    };
  const detail =
    input === 0
      ? "The provider reports no usage, so budgets rest on an estimate. Turn usage on in the server, if it can give it."
      : "The provider reported no cached tokens, so each call may pay for the whole conversation. Check that ARCHMAX_PROMPT_CACHE is not 0, and that the provider and any gateway before it cache prompts.";
  return { status: "warning", detail };
}

function imageFinding({ events, outcome, error }: Seen, colours: string[]): Finding {
  const remedy = "If your workflows get images, use a model that sees them (with --mmproj for llama-server).";
  const refusal = events.find((event) => event.type === "warning" && event.message.includes("picture.png"));
  if (refusal?.type === "warning") return { status: "warning", detail: `${refusal.message} ${remedy}` };
  if (!outcome) return { status: "failed", detail: String(error) };
  const named = Object.keys(COLOURS).filter((colour) => new RegExp(`\\b${colour}\\b`, "i").test(outcome.reply));
  if (named.length === colours.length && colours.every((colour) => named.includes(colour))) {
    return { status: "ok", detail: "It named the colours in a picture." };
  }
  const answer = JSON.stringify(shorten(outcome.reply, 100));
  return {
    status: "failed",
    detail: `The provider took a ${colours.join(" and ")} picture, but the model said ${answer}, so it may be guessing. ${remedy}`,
  };
}
