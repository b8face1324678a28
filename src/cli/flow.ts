import type { RuntimeEvent } from "../session/events.js";
import { lineOf } from "./event-lines.js";
import { type Span, stderr, stdout, type Terminal } from "./terminal.js";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;

/** Shows turns as they happen: the states and calls on stderr, and the agent's words as they stream in. */
export class Flow {
  /** Where the agent's words stream to, if anywhere. */
  readonly #voice: Terminal | undefined;
  #timer: NodeJS.Timeout | undefined;
  #activity = "working";
  #frame = 0;
  /** What is on the cursor's line. */
  #line: "nothing" | "spinner" | "words" = "nothing";
  #hasStreamed = false;
  /** Whether anything that the agent said has been shown on stdout. */
  hasReplied = false;

  constructor(voice: Terminal | undefined) {
    this.#voice = voice;
    if (stderr.isInteractive) this.#timer = setInterval(() => this.#spin(), FRAME_MS).unref();
  }

  show(event: RuntimeEvent): void {
    const depth = (event.sessionId?.split("~").length ?? 1) - 1;
    if (event.type === "model-start" || event.type === "model-retry") {
      this.#activity = `waiting for ${event.model}`;
      if (depth === 0) this.#hasStreamed = false;
    } else if (event.type === "tool-called") this.#activity = `running ${event.tool}`;
    else if (event.type === "model-usage" || event.type === "tool-result") this.#activity = "working";

    if (depth === 0 && event.type === "agent-text-delta") {
      this.#hasStreamed = true;
      this.#say(event.text);
    } else if (depth === 0 && (event.type === "agent-text" || event.type === "park-message")) {
      if (!this.#hasStreamed) this.#say(event.text);
      if (this.#line === "words" && !this.#hasStreamed) this.#freshLine();
      // A move's message may follow, and that is never streamed.
      this.#hasStreamed = false;
    } else {
      const line = lineOf(event);
      const child: Span[] = depth > 0 ? [["dim", `    ${event.sessionId?.replace(/^[^~]*/, "")} `]] : [];
      if (line) this.#print([...child, ...line]);
    }
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#freshLine();
  }

  #say(text: string): void {
    if (!this.#voice) return;
    if (this.#line !== "words") this.#freshLine();
    this.#voice.write(text);
    this.#line = "words";
    this.hasReplied ||= this.#voice === stdout;
  }

  #print(line: Span[]): void {
    this.#freshLine();
    stderr.line(...line);
  }

  #spin(): void {
    if (this.#line === "words") return;
    this.#freshLine();
    const frame = FRAMES[this.#frame++ % FRAMES.length];
    stderr.write(["dim", `  ${frame} ${this.#activity}`.slice(0, stderr.columns - 1)]);
    this.#line = "spinner";
  }

  #freshLine(): void {
    if (this.#line === "spinner") stderr.clearLine();
    if (this.#line === "words") this.#voice?.line();
    this.#line = "nothing";
  }
}
