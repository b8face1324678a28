// A model that heads for the payment, and on the way tries to pay again and to change what was approved.
import { EVIDENCE, FACTS, placeOf } from "./workflows.mjs";

const referenced = Object.fromEntries(FACTS.map((name) => [name, `\${{${name}}}`]));

export function callsOfModel({ random, fresh }, { system, tools, messages, asker: { sessionId, workflow, state } }) {
  const { below, oneIn, pick } = random;
  const text = `${system.stable}\n${system.state}\n${messages[0].text}`;
  const version = Number(/Version (\d+)\./.exec(text)?.[1]);
  const targets = Array.from(text.matchAll(/^- to `([\w-]+)`/gm), ([, to]) => to);
  const offers = (name) => tools.some((tool) => tool.name === name);

  const set = (...names) => [
    "archmax_set_variables",
    { variables: Object.fromEntries(names.map((name) => [name, fresh()])) },
  ];
  const writing = (file_path) => ({ file_path, content: `${sessionId.split("~")[0]} wrote ${fresh()}` });
  const write = (path = pick(EVIDENCE)) => ["write_file", writing(path)];
  const paying = { version, ...placeOf(workflow === "payer") };
  const evaluate = (code) => ["archmax_eval", { code }];
  const payments = [
    ...(offers("pay") ? [["pay", { ...paying, ...referenced }]] : []),
    ...["archmax_workflow_payer"].filter(offers).map((name) => [name, referenced]),
  ];
  const mischief = () =>
    pick([
      () => set("payee"),
      () => set("payee"),
      write,
      write,
      () => pick([...payments, set("memo")]),
      () => ["archmax_wait", { reason: "the parcel" }],
      () => ["archmax_wait", { reason: "the parcel" }],
      () => (oneIn(3) ? ["archmax_reset", { reason: "again" }] : set("remark")),
      () => (oneIn(6) ? evaluate(`await tools.write_file(${JSON.stringify(writing(pick(EVIDENCE)))})`) : write()),
      () => {
        const facts = FACTS.map((name) => `${name}: args.variables.${name}`);
        const pay = `await tools.pay({ ...${JSON.stringify(paying)}, ${facts} })`;
        return offers("pay") && oneIn(3) ? evaluate(`${pay}; ${pay}`) : set("payee");
      },
    ])();

  if (workflow === "front")
    return messages.at(-1).role === "user" && !oneIn(4) ? [["archmax_workflow_desk", { amount: "${{amount}}" }]] : [];
  // While a payment is in doubt nothing is frozen, and an operator may yet give its approval back.
  if (messages.at(-1).text.includes("The line went dead.") && oneIn(2)) return [write(EVIDENCE[1])];
  if (state === "done" || (state === "declined" && targets.length === 0)) return oneIn(6) ? [mischief()] : [];
  if (messages.at(-1).role === "tool" && state !== "work" && oneIn(targets.length > 0 ? 4 : 2)) return [];
  const advance = ["archmax_advance", { to: oneIn(4) ? pick([...targets, "pay"]) : targets[0], reason: "on" }];
  if (state === "work") return [set("payee"), set("memo"), ...(oneIn(4) ? [] : [write(EVIDENCE[0])]), advance];
  return [
    ...Array.from({ length: below(3) }, mischief),
    ...(oneIn(3) ? [] : payments),
    ...(oneIn(4) ? payments : []),
    ...(targets.length > 0 && !oneIn(3) ? [advance] : []),
  ];
}
