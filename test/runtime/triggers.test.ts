import { describe, expect, test } from "vitest";
import { DeliveryRefusedError, UnknownSessionTriggerError, UnknownTriggerError } from "../../src/index.js";
import { advance, call, code, edges, flow, go, human, keep, manual, route, say, set } from "../support/flow.js";

const signed = (signature: object, rest = {}) => ({ states: { a: { triggers: { manual: signature }, ...rest } } });
const wait = { ...call("archmax_wait", { reason: "more" }), say: "Waiting." };

describe("a firing", () => {
  const states = { a: code("a", manual), b: code("a", { triggers: { mail: null, chat: null } }) };
  const scripts = { a: keep("args.trigger") };

  test("enters its trigger's state: its own, else the assembly's, else manual", async () => {
    const plain = await flow({ states }, { scripts });
    const preset = await flow({ states }, { scripts, trigger: { id: "mail" }, variables: { plan: { tier: 1 } } });
    expect(await plain.send({})).toMatchObject({
      state: "a",
      variables: { trigger: { value: "manual", locked: true } },
    });
    expect((await preset.send({})).variables).toMatchObject({
      kept: { value: "mail" },
      plan: { value: { tier: 1 }, locked: true },
    });
    expect((await preset.send({ trigger: { id: "chat" } }, "t")).variables.kept?.value).toBe("chat");
  });

  test("of an undeclared trigger is refused, naming the declared ones", async () => {
    const { agent, send } = await flow({ states }, { scripts });
    expect(agent.workflow.resolveTrigger({ id: "chat" })).toMatchObject({ id: "chat", entry: "b" });
    expect(() => agent.workflow.resolveTrigger({ id: "fax" })).toThrow(UnknownTriggerError);
    expect(() => agent.workflow.resolveTrigger({ id: "fax" })).toThrow("'manual', 'mail', 'chat'");
    await expect(send({ trigger: { id: "fax" } })).rejects.toThrow(UnknownSessionTriggerError);
    await expect(send({ delivery: { trigger: { id: "fax" } } })).rejects.toThrow(UnknownSessionTriggerError);
    await expect(agent.workflow.resolveSession({ trigger: { id: "fax" } })).rejects.toThrow(UnknownSessionTriggerError);
    expect(await agent.sessions.list()).toEqual([]);
  });

  test("into a human state asks for the decision", async () => {
    const { send } = await flow(
      { states: { a: { ...manual, ...human("b") }, b: {} } },
      { answers: { a: [say("Sent on.")] } },
    );
    expect(await send()).toMatchObject({ kind: "parked", parkedChannel: "decision", pending: { state: "a", seq: 1 } });
  });

  test("finds its session by the first of: its id, its own path, the assembly's, the trigger's", async () => {
    const document = { states: { a: code("a", { triggers: { manual: { session: "mails.-1.thread" } } }) } };
    const { agent } = await flow(document, { scripts, sessionPath: "ticket" });
    const idOf = async (firing: object) => (await agent.workflow.resolveSession(firing)).sessionId;
    const mails = [{ thread: "old" }, { thread: "<a/b+c=@mail>" }];
    const variables = { mails, ticket: 7, own: "mine" };
    expect(await idOf({ sessionId: "named", sessionPath: "own", variables })).toBe("named");
    expect(await idOf({ sessionPath: "own", variables })).toBe("mine");
    expect(await idOf({ variables })).toBe("7");
    expect((await agent.workflow.send(undefined, { variables: { mails } })).sessionId).toBe("<a/b+c=@mail>");
    expect(await idOf({})).not.toBe(await idOf({}));
  });

  test("of any id can be delivered into a waiting session, unless it moves a guarded fact", async () => {
    const tools = { allow: [{ tool: "pay", args: { order: ["${{order}}"] } }] };
    const { agent, send } = await flow(signed({}, { tools }), {
      results: { pay: "" },
      answers: { a: [wait, say("Done.")] },
    });
    await send({ message: "Go.", variables: { order: "A" } });
    const trigger = { id: "settled" };
    const resolved = await agent.workflow.resolveSession({
      trigger,
      sessionPath: "thread",
      variables: { thread: "s" },
    });
    expect(resolved).toMatchObject({ sessionId: "s", disposition: "deliver" });
    await expect(send({ delivery: { trigger, variables: { order: "B" } } })).rejects.toThrow(DeliveryRefusedError);
    expect(await send({ delivery: { trigger, variables: { by: "bank" } } })).toMatchObject({
      kind: "completed",
      disposition: "deliver",
      variables: { trigger: { value: "settled" }, by: { value: "bank", locked: true } },
    });
  });

  test("keeps what a host wrote on the declaration", async () => {
    const { agent, events } = await flow(signed({ message: "events.-1.text", connection: "sso", piece: "slack" }));
    const { machine } = agent.workflow;
    expect([machine.messagePathForTrigger("manual"), machine.connectionForTrigger("manual")]).toEqual([
      "events.-1.text",
      "sso",
    ]);
    expect(machine.triggers.get("manual")?.declaration.piece).toBe("slack");
    expect(events).toEqual([expect.objectContaining({ type: "warning", message: expect.stringContaining("'piece'") })]);
  });
});

describe("a signature", () => {
  test("refuses a start that misses it, on every turn, and changes nothing", async () => {
    const requires = ["anything", { name: "count", type: "integer" }];
    const { agent, send } = await flow(signed({ requires }), { answers: { a: [say("Fine.")] } });
    const refused = await send({ variables: { count: "4" } });
    expect(refused.rejected).toMatch(/'manual'.*'anything' is missing.*'count' must be an integer, but got a string/);
    expect(await agent.sessions.list()).toEqual([]);
    await send({ variables: { anything: null, count: 4 } });
    const before = await agent.sessions.export("s");
    expect((await send({ message: "Again." })).kind).toBe("rejected");
    expect(await agent.sessions.export("s")).toEqual(before);
  });

  test("shows its returns in every state, holds them at the write, and owes them only at the finish", async () => {
    const returns = [{ name: "total", type: "number", description: "In euros." }];
    const states = {
      a: { triggers: { manual: { description: "FOR CALLERS", returns } }, transitions: edges("b") },
      b: {},
    };
    const { send, requests, answersIn } = await flow(
      { states },
      {
        answers: {
          a: [advance("b")],
          b: [set({ total: "1" }), set({ total: 1 }), set({ total: 2 }, true), set({ total: 3 }), say("Two.")],
        },
      },
    );
    expect((await send()).returns).toEqual({ total: 2 });
    for (const { system } of requests) expect(system.state).toContain("total (number) — In euros.");
    expect(JSON.stringify(requests)).not.toContain("FOR CALLERS");
    const [, mistyped, , , late] = await answersIn();
    expect(mistyped).toMatch(/'total' must be a number.*'manual'/);
    expect(late).toContain("locked");
  });

  test("rejects a finish with a return unset, but not a park, and refuses a mistyped seed of it", async () => {
    const signature = { returns: [{ name: "total", type: "number" }] };
    const { send } = await flow(signed(signature), { answers: { a: [wait, say("Done.")] } });
    expect((await send()).kind).toBe("parked");
    expect((await send()).rejected).toMatch(/'a'.*'total' is missing/);
    expect((await send({ variables: { total: "9" } }, "t")).rejected).toMatch(/refused: 'total' must be a number/);
  });

  test("seeds a return and the title unlocked, and only once", async () => {
    const answers = { a: [set({ draft: 2, title: "Mine" }), say("One."), say("Two.")] };
    const { send } = await flow(signed({ requires: ["draft", "title"], returns: ["draft"] }), { answers });
    await send({ variables: { draft: 1, title: "Theirs" } });
    expect((await send({ variables: { draft: 1, title: "Theirs" } })).variables).toMatchObject({
      draft: { value: 2, locked: false },
      title: { value: "Mine", locked: false },
    });
  });

  test("takes a file that is handed in or that the workflow may read, and no other", async () => {
    const requires = [{ name: "doc", type: "file", maxSize: "1KB" }];
    const { agent, send } = await flow(
      { states: { a: code("a", { triggers: { manual: { requires } }, skills: { allow: ["forms"] } }) } },
      {
        scripts: { a: keep("await tools.read_file({ file_path: args.variables.doc })") },
        files: { "skills/forms/SKILL.md": "---\nname: forms\ndescription: Forms.\n---\n", "vault/key.txt": "key" },
        workspace: { mounts: { vault: { path: "vault", governed: true } } },
      },
    );
    for (const doc of ["scratchpad/none.txt", "vault/key.txt", "workflows/main/workflow.yaml"]) {
      expect((await send({ variables: { doc } })).rejected).toContain("no readable file");
    }
    expect((await send({ files: { doc: { name: "big.txt", content: "x".repeat(1001) } } })).rejected).toContain(
      "1000 bytes",
    );
    expect((await send({ variables: { doc: "skills/forms/SKILL.md" } })).kind).toBe("completed");
    await send({ files: { doc: { name: "a.tar.gz", content: "one" } } });
    expect((await send({ files: { doc: { name: "a.tar.gz", content: "two" } } })).variables).toMatchObject({
      doc: { value: "scratchpad/attachments/a.tar-1.gz" },
      kept: { value: "two" },
    });
    await agent.sessions.seed("t", { "/scratchpad/./in.txt": "seeded" });
    expect((await send({ variables: { doc: "scratchpad/in.txt" } }, "t")).variables.kept?.value).toBe("seeded");
    for (const path of ["../out", "skills/forms/x", "vault/x"])
      await expect(agent.sessions.seed("t", { [path]: "" })).rejects.toThrow(path);
  });
});

describe("a follow-up", () => {
  test("goes on where the session stands, but at the entry behind a screen or for another trigger", async () => {
    const states = {
      screen: code("screen", { ...manual, transitions: edges("ask") }),
      ask: { transitions: edges("answer") },
      answer: {},
      other: { triggers: { other: null } },
    };
    const answers = {
      ask: [say("Which?"), advance("answer"), say("And?")],
      answer: [say("That.")],
      other: [say("Hi.")],
    };
    const { send } = await flow({ states }, { scripts: { screen: go("ask") }, answers });
    expect(await send()).toMatchObject({ kind: "completed", terminal: false });
    await send();
    await send();
    expect(route(await send({ trigger: { id: "other" } }))).toBe(
      "trigger:screen code:ask trigger:ask agent:answer trigger:screen code:ask trigger:other",
    );
  });

  test("walks the gates again when it changes what a person approved", async () => {
    const states = { review: { ...human("pay"), triggers: { manual: { requires: ["order"] } } }, pay: {} };
    const { send } = await flow({ states }, { answers: { review: [say("1"), say("2")], pay: [say("3"), say("4")] } });
    await send({ variables: { order: "A" } });
    await send({ decision: { target: "pay" } });
    expect((await send({ message: "Thanks.", variables: { order: "A" } })).state).toBe("pay");
    expect((await send({ message: "This too.", variables: { order: "B" } })).state).toBe("review");
  });
});
