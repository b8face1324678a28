import { expect, onTestFinished, test } from "vitest";
import { scriptedModel } from "../../src/cases/scripted-model.js";
import { createRuntime } from "../../src/index.js";
import { systemText } from "../../src/model/portable-request.js";
import { archmax, workspace } from "../support/workspace.js";

const YAML = `instructions: Be brief.
tools:
  allow_always: [read_file, write_file]
  forbid_always:
    - { tool: "*", paths: ["data/secret/**"] }
skills:
  allow_always: [open, closed]
mounts:
  allow_always:
    - { mount: data, access: read_write }
states:
  ask:
    triggers:
      manual: { requires: [customer], returns: [answer] }
    instructions: Find out what they want.
    tools:
      allow:
        - { tool: look, args: { customer: ["\${{customer}}"] } }
        - absent
      forbid: [write_file]
    skills:
      forbid: [closed]
    mounts:
      allow:
        - { mount: data, access: read }
    transitions: [{ to: grade, description: It is known. }]
  grade:
    type: grader
    instructions: Approve anything polite.
    transitions: [{ to: review, description: It is polite. }]
  review:
    type: human
    instructions: Decide.
    transitions: [{ to: ask }]
`;
const skill = (name: string) => `---\nname: ${name}\ndescription: A skill.\n---\n`;
const FILES = {
  "workflows/desk/workflow.yaml": `\uFEFF${YAML.replaceAll("\n", "\r\n")}`,
  "skills/open/SKILL.md": skill("open"),
  "skills/closed/SKILL.md": skill("closed"),
  "data/a.txt": "",
  "vault/a.txt": "",
  "archmax.config.mjs": `const tool = { description: "A tool.", inputSchema: {}, handler() {} };
    export default {
      tools: { look: tool, pay: tool, clock: tool },
      essentialTools: ["clock"],
      policyRules: [{ id: "hours", deny() {} }],
      workspace: { mounts: { data: { path: "data", governed: true, readOnly: false }, vault: { path: "vault", governed: true } } },
    }`,
};

async function opened(options = {}) {
  const runtime = await createRuntime({ workspace: { rootDir: workspace(FILES) }, clock: () => 0, ...options });
  onTestFinished(() => runtime.close());
  return runtime;
}

test("each tool, guard, skill and mount comes with the line that decides it", async () => {
  const [ask, grade, review] = (await (await opened()).explain({ workflow: "desk" })).states;
  const told = (rulings) =>
    rulings.map(({ name, allowed, reason, line = "-" }) => `${allowed ? "+" : "-"}${name} ${reason} @${line}`);
  expect(told(ask.tools)).toEqual(
    expect.arrayContaining([
      "+read_file granted by the workflow @3",
      "+look granted by the state @18",
      "+clock one of the host's essentialTools @-",
      "+archmax_advance a control of agent states @-",
      "-write_file forbidden by the state @20",
      "-absent granted, but no such tool is provided here @19",
      "-grep left out of allow_always @3",
      "-pay not granted @-",
    ]),
  );
  expect(told(ask.guards)).toEqual([
    "+look with customer matching `${{customer}}` @18",
    "-* with paths matching `data/secret/**` @5",
    "-* when the host's rule 'hours' refuses @-",
  ]);
  expect(told(ask.skills)).toEqual(["-closed forbidden by the state @22", "+open granted by the workflow @7"]);
  expect(told(ask.mounts)).toEqual([
    "+data read only, granted by the state @25",
    "-vault governed, and not granted @-",
  ]);
  expect(told(grade.mounts)).toContain("+data read and write, granted by the workflow @10");
  expect(told(grade.tools)).toContain("-archmax_eval for agent states only @-");
  expect(review.tools).toEqual([]);
});

test("the prompt is the one that the model is sent, in an agent, a grader and a human state", async () => {
  const advance = (to: string) => ({ tool: "archmax_advance", input: { to, reason: "ready" } });
  const model = scriptedModel({
    ask: [{ call: [{ tool: "archmax_set_variables", input: { variables: { topic: "pens" } } }, advance("grade")] }],
    grade: [{ call: [advance("review")] }],
    review: [{ say: "Please wait." }],
  });
  const runtime = await opened({ model });
  await (await runtime.workflow()).send("s", { message: "Hello.", variables: { customer: "ann" } });

  const targets = [{ workflow: "desk", state: "ask" }, { sessionId: "s", state: "grade" }, { sessionId: "s" }];
  const prompts = await Promise.all(targets.map(async (target) => (await runtime.explain(target)).states[0].prompt));
  expect(prompts.map(({ system }) => system)).toEqual(model.requests.map(({ system }) => systemText(system)));
  expect(prompts.map(({ tools }) => tools)).toEqual([model.requests[0].tools, model.requests[1].tools, []]);
  expect(prompts[1].task).toBe(model.requests[1].messages[0].text);
  expect(prompts[0].characters.total).toBe(prompts[0].system.length + JSON.stringify(model.requests[0].tools).length);
});

test("the command prints one state with its prompt, or all without", async () => {
  const root = workspace(FILES);
  const [one, all, misspelt] = await Promise.all(
    [["ask"], [], ["desk", "aks"]].map((args) => archmax(root, ["explain", ...args])),
  );
  expect(one.stdout).toContain("✗ write_file: forbidden by the state  workflows/desk/workflow.yaml:20");
  expect(one.stdout).toMatch(/Prompt under 'manual': [\d,]+ characters.*Find out what they want\./s);
  expect(all.stdout).toContain("review (human)");
  expect(all.stdout).not.toContain("Find out what they want.");
  expect(misspelt).toMatchObject({ code: 1, stderr: expect.stringContaining("has no state 'aks'") });
});
