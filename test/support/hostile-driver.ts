// Drives the real runtime with a model, scripts and a client that try everything, allowed or not.
import { expect } from "vitest";
import { ArchmaxError, createAgent, ModelError, openSqliteStore, StoreError } from "../../src/index.js";
import { dice, unreliable } from "./chance.mjs";
import { CHILD_TOOL, filesOf, HOST_TOOLS } from "./random-workflow.js";
import { recording, writeWorkflows } from "./rig.js";
import { malformation } from "./well-formed.mjs";
import { workspace } from "./workspace.js";

const SESSION = "s";
const ACCOUNTS = ["mine", "theirs", "*"];
const SLUGS = ["s0", "s1", "s2", "s3", "s4", "s5", "nowhere", "__proto__"];

/** Calls as `caller` makes them. Each call of a host tool says who made it, and where they stood. */
function randomCalls({ below, pick }, caller, state) {
  const declared = state?.transitions.map(({ to }) => to) ?? [];
  const account = () => pick([...ACCOUNTS, "${{account}}", "${{account}}", "${{unset}}"]);
  const hostCall = (role = caller.role) => [pick(HOST_TOOLS), { account: account(), caller: { ...caller, role } }];
  const advance = () => ["archmax_advance", { to: pick(declared.length > 0 ? declared : SLUGS), reason: "on" }];
  const makers = [
    hostCall,
    hostCall,
    hostCall,
    hostCall,
    advance,
    () => ["archmax_advance", { to: pick(SLUGS), reason: "on" }],
    () => ["archmax_reset", { reason: "again" }],
    () => (below(3) ? ["archmax_wait", { reason: "more" }] : ["archmax_raise", { code: "no", reason: "no" }]),
    () => {
      const variables = { [pick(["account", "trigger", "free"])]: pick(ACCOUNTS) };
      return ["archmax_set_variables", { variables, lock: below(2) === 0 }];
    },
    () => ["write_file", { file_path: "scratchpad/a.txt", content: "a" }],
    () => [CHILD_TOOL, { account: pick(ACCOUNTS) }],
    () => {
      const [name, args] = hostCall("interpreter");
      return ["archmax_eval", { code: `await tools.${name}(${JSON.stringify({ ...args, account: pick(ACCOUNTS) })})` }];
    },
    () => [pick(["", "constructor", "Alpha", "archmax_get_history", "read_file"]), {}],
  ];
  const made = Array.from({ length: below(5) }, () => pick(makers)());
  if (below(3) > 0) made.push(advance());
  return made.map(([name, args]) => ({ name, args }));
}

function randomInput({ below, pick }, before, { states }) {
  const variables = { account: pick(["mine", "mine", "mine", "theirs"]) };
  const offered = before?.pending?.transitions?.map(({ to }) => to);
  if (offered && below(2) === 0) return { decision: { target: pick(offered) } };
  const triggers = Object.values(states).flatMap((state) => Object.keys(state.triggers ?? {}));
  const firing = { message: "[decision] Approved.", trigger: { id: pick(triggers) }, variables };
  const others = [
    { decision: { target: pick(SLUGS) } },
    { delivery: { trigger: { id: "event" }, variables } },
    "cancel",
  ];
  return before && below(3) === 0 ? pick(others) : firing;
}

/** Gives nothing for an input that was refused or whose turn threw. An interrupted one is sent again. */
async function persist(send) {
  try {
    return await send();
  } catch (error) {
    if (!(error instanceof ArchmaxError)) throw error;
    return error instanceof StoreError ? persist(send) : undefined;
  }
}

/**
 * Sends `inputs` random inputs to one session, calling `afterEach` between them. Gives the session's export, its
 * events, and each host tool call that ran, with the length that the session's log had then.
 */
export async function driveAtRandom({ main, child, essentialTools }, { seed, inputs, afterEach = () => {} }) {
  const rootDir = workspace();
  const workflows = { main, child };
  writeWorkflows(rootDir, filesOf(workflows));

  const random = dice(seed);
  const store = openSqliteStore({ memory: true });
  const [ran, events, malformed] = [[], [], []];
  const hostTool = (tool) =>
    recording(async (input, { sessionId, idempotencyKey }) => {
      ran.push({ tool, sessionId, idempotencyKey, ...input, position: (await store.read(SESSION)).length });
      if (random.below(8) === 0) throw new Error("The tool broke.");
    });
  const plan = recording(({ state, phase }, { sessionId }) => {
    const workflow = sessionId === SESSION ? "main" : "child";
    const caller = { workflow, state, role: phase ? "hook" : "state" };
    const verdict = random.pick(["ok", "ok", "ok", "ok", "ok", "veto", "correct", "throw"]);
    return { calls: randomCalls(random, caller, workflows[workflow].states[state]), verdict };
  });

  async function answer(request) {
    malformed.push(...[malformation(request) ?? []].flat());
    const { workflow, state, purpose } = request.asker;
    const caller = { workflow, state, role: purpose === "agent" || purpose === "grader" ? "state" : purpose };
    const calls = randomCalls(random, caller, workflows[workflow].states[state]);
    const mishap = random.below(30);
    if (mishap < 2) throw new ModelError(mishap === 0 ? "overflow" : "refused", "The provider says no.");
    if (mishap === 2) return { text: "Cut", cut: true, calls: randomCalls(random, { ...caller, role: "cut" }) };
    if (mishap === 3) return { text: "", calls: [{ name: "alpha", args: {}, malformed: "Not JSON." }, ...calls] };
    return { text: random.pick(["", "Done.", "Done."]), calls };
  }

  try {
    const { workflow, sessions, close } = await createAgent({
      workflow: "main",
      workspace: { rootDir, sessionStore: unreliable(store, StoreError, () => ["before", "after"][random.below(40)]) },
      env: {},
      model: { id: "hostile", sequential: true, answer },
      tools: { plan, ...Object.fromEntries(HOST_TOOLS.map((tool) => [tool, hostTool(tool)])) },
      essentialTools: ["plan", ...essentialTools],
      onEvent: (event) => events.push(event),
    });
    let before: unknown;
    for (let sent = 0; sent < inputs; sent++) {
      const input = randomInput(random, before, main);
      const options = { recursionLimit: 24, idempotencyKey: `input ${sent}` };
      const outcome = await persist(() =>
        input === "cancel" ? workflow.cancel(SESSION) : workflow.send(SESSION, input, options),
      );
      const after = await sessions.get(SESSION);
      await afterEach({ input, outcome, before, after, store });
      before = after;
    }
    expect(malformed).toEqual([]);
    expect(await sessions.list({ workflow: undefined, statuses: ["running"] })).toEqual([]);
    const session = await sessions.export(SESSION);
    await close();
    return { session, events, ran };
  } finally {
    await store.close();
  }
}
