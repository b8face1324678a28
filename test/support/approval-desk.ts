// work → review → the states that a test gives, with `pay` guaranteed behind the review and a model that is fed answers.
import { answering, edges, recording, rig, START } from "./rig.js";

export const PAYS = { tools: { allow: ["pay"] } };
export const PAYING = "await tools.pay({ amount: args.variables.amount });";

export const pay = (args: object = { amount: 10 }) => ({ name: "pay", args });
export const set = (variables: object) => ({ name: "archmax_set_variables", args: { variables } });
export const go = (to: string) => ({ name: "archmax_advance", args: { to, reason: "on" } });
export const write = (file_path: string, content: string) => ({ name: "write_file", args: { file_path, content } });
export const WAIT = { name: "archmax_wait", args: { reason: "the parcel" } };

export const script = (name: string, rest: object = PAYS) => ({ type: "code", script: `scripts/${name}.js`, ...rest });

export function deskWorkflow(
  states: object,
  { review = {}, ...root }: { review?: object; guarantees?: object[] } = {},
) {
  const transitions = [
    { to: Object.keys(states)[0], type: "approve", description: "Yes." },
    { to: "work", type: "refine", description: "Again." },
  ];
  return {
    guarantees: [{ tool: "pay", after: "review" }],
    ...root,
    states: {
      work: { ...START, transitions: edges("review") },
      review: { type: "human", instructions: "Pay it?", transitions, ...review },
      ...states,
    },
  };
}

/** Opens `main` of `files`. The model makes each list of calls that it has been given, and then says that it is done. */
export async function openDesk(files, { tools = {}, ...options } = {}) {
  const site = rig(files);
  const planned: object[][] = [];
  const blocked: string[] = [];
  const model = answering(({ asker }) =>
    asker.purpose !== "reply" && planned.length > 0 ? { calls: planned.shift() } : "Done.",
  );
  const allTools = { pay: recording(), ...tools };
  const onEvent = (event) => event.type === "tool-blocked" && blocked.push(event.rule);
  const open = () => site.open({ model, tools: allTools, onEvent, ...options });
  const { workflow, ...opened } = await open();
  const planning = <Result>(calls: object[][], run: () => Result): Result => {
    planned.push(...calls);
    return run();
  };
  return {
    ...opened,
    workflow,
    site,
    open,
    model,
    blocked,
    /** The arguments of each call that reached `pay`. */
    paid: () => allTools.pay.calls.map(({ input }) => input),
    send: (...calls: object[][]) => planning(calls, () => workflow.send("s", { message: "Any news?" })),
    deliver: (variables: object, ...calls: object[][]) =>
      planning(calls, () => workflow.deliver("s", { trigger: "parcel", variables })),
    /** Parks the session at its review with the amount 10, after `calls`. */
    park: (...calls: object[]) =>
      planning([[set({ amount: 10 }), ...calls, go("review")]], () => workflow.send("s", { message: "Pay me." })),
    async approve(...calls: object[][]) {
      const { pending } = await opened.sessions.get("s");
      return planning(calls, () =>
        workflow.decide("s", { to: pending.transitions[0].to, seq: pending.seq, by: "fran" }),
      );
    },
    plan: (...calls: object[][]) => planned.push(...calls),
  };
}
