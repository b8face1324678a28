/** Input past one of these is refused. Each is set well above real use. */
export const limits = {
  /** Of each authored text file: a workflow, script, case or prompt. */
  workflowFileBytes: 4_000_000,
  yamlAliases: 10_000,
  /** What all the aliases of one file expand to. */
  yamlAliasChars: 4_000_000,
  jsonDepth: 100,
  /** In one JSON text from outside, counting each list and object too. */
  jsonValues: 500_000,
  /** In one YAML file, counting each scalar, mark, comment and run of spaces. */
  yamlTokens: 500_000,
  /** Of a variable's JSON text. */
  variableChars: 16_000_000,
  /** Of the JSON text of an input's private context. */
  contextChars: 100_000,
  messageChars: 16_000_000,
  /** Of one response from the model endpoint, with its framing. */
  modelResponseChars: 200_000_000,
  sessionFileBytes: 100_000_000,
  /** Of an image or a PDF that a model is shown, and of all those in one request. */
  shownFileBytes: 20_000_000,
  /** In one request to a model, and on one message. */
  shownFiles: 100,
  /** Of the JSON of one conversation that is audited. */
  conversationChars: 100_000_000,
  sessionIdChars: 512,
  pathChars: 1024,
  subWorkflowDepth: 3,
  /** A turn fails once this many processes in a row have died or stalled while running it. */
  turnTries: 6,
  /** How long a host tool has, unless it sets `timeoutMs`. */
  toolTimeoutMs: 300_000,
  /** A state fails once its model has made the same call, and had the same answer, this many times running. */
  repeatedCalls: 5,
  /** A turn waits out an outage for this long, and is tried again at least this often. */
  outageMs: 86_400_000,
  outageRetryMs: 300_000,
} as const;
