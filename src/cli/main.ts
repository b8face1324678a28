import { Console } from "node:console";
import { createRequire } from "node:module";
import { Command, CommanderError, Option } from "commander";
import { define, printErrorDocument } from "./program.js";
import { stderr, stdout } from "./terminal.js";
import { jsonObject, namedPaths, namedValue, percentage, portNumber, positiveInteger, UsageError } from "./usage.js";

// Stdout holds results alone, whatever a config file or a host tool logs.
globalThis.console = new Console(process.stderr);

const program = new Command("archmax")
  .description("Run governed agent workflows.")
  .version(createRequire(import.meta.url)("../package.json").version)
  .exitOverride()
  .configureOutput({ outputError: (text) => stderr.write(text) })
  .showHelpAfterError("Add --help to see how the command is used.");

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const variables = (): Option => new Option("--variables <json>", "variables, as a JSON object").argParser(jsonObject);
const files = (): Option => new Option("--file <name=path>", "hand in a file; may be repeated").argParser(namedPaths);
const attachments = (): Option =>
  new Option("--attach <path>", "send a file with the message; may be repeated").argParser(repeated);
const workflow = (): Option => new Option("--workflow <slug>", "refuse a session of any other workflow");
const key = (): Option => new Option("--idempotency-key <key>", "a repeat with the same key runs nothing");

program.commandsGroup("Running:");
define(program, "run [workflow] [prompt...]", "fire a trigger, and run the turn", () => import("./commands/run.js"))
  .option("--trigger <id>", "the trigger to fire (default: manual)")
  .addOption(variables())
  .addOption(files())
  .addOption(attachments())
  .option("--session <id>", "the session to start or continue")
  .option("--session-path <path>", "a dotted path into the variables that gives the session id")
  .addOption(key());
define(program, "chat [workflow]", "talk to a workflow, and decide in place", () => import("./commands/chat.js"))
  .option("--trigger <id>", "the trigger to fire (default: manual)")
  .addOption(variables())
  .addOption(files())
  .addOption(attachments())
  .option("--session <id>", "the session to start or continue")
  .option("--by <who>", "who decides");
define(program, "decide <session>", "route a session that awaits a decision", () => import("./commands/decide.js"))
  .requiredOption("--to <state>", "the transition to take; for a call, approve or reject")
  .option("--comment <text>", "what the next state should know")
  .option("--by <who>", "who decides")
  .option("--group <name>", "a group that they are in; may be repeated", repeated)
  .option("--args <json>", "approve a call with these arguments in place of its own", jsonObject)
  .option("--seq <n>", "the park that was seen; a stale one is refused", positiveInteger)
  .addOption(workflow())
  .addOption(key());
define(program, "reply <session> <message...>", "send a parked session a message", () => import("./commands/reply.js"))
  .addOption(workflow())
  .addOption(files())
  .addOption(attachments())
  .addOption(key());
define(program, "deliver <session>", "deliver an event to a waiting session", () => import("./commands/deliver.js"))
  .requiredOption("--trigger <id>", "the event's id")
  .option("--message <text>", "words that come with it")
  .addOption(workflow())
  .addOption(variables())
  .addOption(files())
  .addOption(attachments())
  .addOption(key());
define(program, "resume [session]", "continue one interrupted session, or all", () => import("./commands/resume.js"));
define(
  program,
  "retry [session]",
  "continue a failed turn from the step that failed",
  () => import("./commands/retry.js"),
)
  .option("--failed", "every session that failed or was rejected")
  .option("--workflow <slug>", "only this workflow's")
  .option("--since <age>", "only those that ended within this time, such as 2h");
define(program, "cancel <session>", "end a running or parked session", () => import("./commands/cancel.js")).option(
  "--by <name>",
  "who cancels it",
);
define(
  program,
  "settle <session> <call>",
  "say what became of a call whose outcome is unknown",
  () => import("./commands/settle.js"),
)
  .option("--done [result]", "it took effect, and answered this")
  .option("--not-done", "it did not, so its approval and its count are given back")
  .option("--by <name>", "who has checked (default: your login name)");
define(program, "mcp", "serve the triggers as MCP tools on stdio", () => import("./commands/mcp.js"));

program.commandsGroup("Sessions:");
define(program, "sessions [session]", "list sessions, or show one's timeline", () => import("./commands/sessions.js"))
  .option("--workflow <slug>", "only this workflow's")
  .option("--search <text>", "only those with these words in their id, title or a variable")
  .option("--attention", "only those that need someone")
  .addOption(
    new Option("--status <status>", "only those in this status").choices([
      "running",
      "awaiting_decision",
      "awaiting_input",
      "completed",
      "failed",
      "rejected",
    ]),
  )
  .option("--limit <n>", "at most this many (default: 50, or all with --json)", positiveInteger);
define(
  program,
  "files <session> [path]",
  "list a session's files, or print one",
  () => import("./commands/files.js"),
).option("-o, --output <file>", "save the file here, which must not exist yet");
define(program, "fork <session>", "make a new session from a stored step", () => import("./commands/fork.js"))
  .requiredOption("--at <step>", "the last step to keep", positiveInteger)
  .option("--session <id>", "the new session's id");
define(program, "export <session>", "print a whole session as JSON", () => import("./commands/export.js"));
define(program, "prune", "delete old finished sessions", () => import("./commands/prune.js"))
  .requiredOption("--older-than <age>", "like 30d or 12h")
  .option("--dry-run", "only list them");
define(program, "erase", "delete every session that holds a value", () => import("./commands/erase.js"))
  .requiredOption("--variable <name=value>", "like customer=ada@example.com", namedValue)
  .option("--yes", "delete them; without this they are only listed");

program.commandsGroup("Many machines:");
define(program, "worker", "run queued work, timers and schedules, without HTTP", () => import("./commands/worker.js"))
  .option("--concurrency <n>", "the most sessions to run at once (default: 1000)", positiveInteger)
  .option("--max-model-calls <n>", "requests in flight to each model endpoint (default: 1000)", positiveInteger)
  .option("--grace <duration>", "how long SIGTERM waits for running turns", "30s");
define(
  program,
  "migrate",
  "copy the embedded store into PostgreSQL, and verify the copy",
  () => import("./commands/migrate.js"),
).requiredOption("--to <url>", "like postgres://user:password@host:5432/database");

program.commandsGroup("Serving:");
define(program, "serve", "serve every workflow over HTTP, with timers", () => import("./commands/serve.js"))
  .option("--port <port>", "0 takes any free one (default: 8787)", portNumber)
  .option("--host <address>", "where to listen (default: 127.0.0.1)")
  .option("--concurrency <n>", "sessions that run in the background at once (default: 1000)", positiveInteger)
  .option("--max-model-calls <n>", "requests in flight to each model endpoint (default: 1000)", positiveInteger)
  .option("--max-queue <n>", "inputs that may wait before the next gets 429 (default: 10000)", positiveInteger)
  .option("--max-session-queue <n>", "the same for one session (default: 1000)", positiveInteger)
  .option("--max-rate <n>", "inputs a minute from one sender (default: 120000)", positiveInteger)
  .option("--max-body-bytes <n>", "the longest request (default: 25000000)", positiveInteger)
  .option("--grace <duration>", "how long a shutdown waits for running turns", "30s");
const token = program.command("token").description("create, list and revoke the server's tokens");
const tokenCommands = (): Promise<typeof import("./commands/token.js")> => import("./commands/token.js");
define(token, "create <name>", "make a token, and print it once", async () => ({
  run: (await tokenCommands()).create,
}))
  .addOption(
    new Option("--role <role>", "what it may do")
      .choices(["caller", "approver", "viewer", "admin"])
      .makeOptionMandatory(),
  )
  .addOption(
    new Option("--group <name>", "a group that approvers may name (repeat it for more)").argParser(
      (group, earlier: string[] = []) => [...earlier, group],
    ),
  );
define(token, "list", "list the tokens' names and roles", async () => ({ run: (await tokenCommands()).list }));
define(token, "revoke <name>", "end a token at once", async () => ({ run: (await tokenCommands()).revoke }));

program.commandsGroup("Authoring:");
define(program, "init [dir]", "create a small working workspace", () => import("./commands/init.js"));
define(program, "doctor", "try your models with a few small real calls", () => import("./commands/doctor.js")).option(
  "--model <id>",
  "only this model (default: each one that the workspace uses)",
);
define(program, "validate [workflow]", "check one workflow, or all", () => import("./commands/validate.js"));
define(program, "test [workflow] [filter]", "run one workflow's cases, or all", () => import("./commands/test.js"))
  .option("--coverage", "list the states and edges that no case reached")
  .option("--min-coverage <percent>", "the same, and fail below this", percentage)
  .option("--junit <file>", "write a JUnit XML report")
  .option("--live", "ask the real model, whatever a case has under model:")
  .option("--repeat <n>", "run each case this often, and show its pass rate", positiveInteger)
  .option("--record", "run live, and write the answers into each case that passes");
define(program, "case <session>", "write a case from a stored session", () => import("./commands/case.js")).option(
  "--name <name>",
  "the case's file name (default: session-<id>)",
);
define(
  program,
  "audit <workflow> <file>",
  "find the calls that its rules would block in recorded conversations",
  () => import("./commands/audit.js"),
).addOption(variables());
define(program, "graph [workflow]", "draw a workflow as Mermaid or SVG", () => import("./commands/graph.js"))
  .addOption(new Option("--format <format>", "default: mermaid, or svg for a .svg file").choices(["mermaid", "svg"]))
  .option("--session <id>", "highlight the path that this session took")
  .option("-o, --output <file>", "write it here");
define(program, "types", "write TypeScript declarations of the workflows", () => import("./commands/types.js")).option(
  "-o, --output <file>",
  "where to write them (default: archmax-types.d.ts in the workspace)",
);
define(
  program,
  "explain [workflow] [state]",
  "show what is in force in a state, and its prompt",
  () => import("./commands/explain.js"),
).option("--session <id>", "with this session's variables and trigger");

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode === 0 ? 0 : 2;
  if (error.exitCode !== 0 && process.argv.includes("--json")) printErrorDocument(new UsageError(error.message));
}
// A host tool may have left a timer or a socket open.
await Promise.all([stdout.flushed(), stderr.flushed()]);
process.exit();
