import { type JsonObject, objectIn, parseJson, textIn } from "../json.js";
import type { ModelAnswer, ModelRequest } from "../port.js";
import { realName, wireName } from "../tool-aliases.js";
import { readArguments } from "../tool-arguments.js";
import { keepOpaqueFields } from "./opaque-fields.js";

/** One entry of a delta's `tool_calls`. What is missing is "". */
interface Piece {
  index: unknown;
  id: string;
  name: string;
  text: string;
}

interface Draft extends Piece {
  /** The latest piece of the arguments, as long as each one has repeated all the text before it. */
  cumulative?: string;
  /** The name came again after the arguments were whole: an echo, or the start of another call to the same tool. */
  renamed?: boolean;
  malformed?: string;
  kept: JsonObject;
  keptInFunction: JsonObject;
}

/** Puts streamed tool calls together. Indexes and ids may be missing or repeated, so the content decides too. */
export class CallCollector {
  readonly #request: ModelRequest;
  readonly #drafts: Draft[] = [];

  constructor(request: ModelRequest) {
    this.#request = request;
  }

  get empty(): boolean {
    return this.#drafts.length === 0;
  }

  /** In a `whole` message every entry is a call of its own. */
  add(entries: readonly unknown[], whole: boolean): void {
    const named = new Set<Draft>();
    for (const entry of entries.map(objectIn)) {
      const called = objectIn(entry.function);
      const sent = called.arguments ?? "";
      const parsed = typeof sent === "string" ? undefined : readArguments(sent);
      const piece: Piece = {
        index: entry.index ?? undefined,
        id: textIn(entry.id),
        name: textIn(called.name),
        text: parsed ? JSON.stringify(parsed.args) : textIn(sent),
      };

      let draft = whole ? undefined : this.#latestFor(piece);
      if (!draft || (piece.name && named.has(draft)) || this.#startsAnother(draft, piece)) {
        const name = draft?.renamed && !piece.name && piece.text ? draft.name : "";
        draft = { index: piece.index, id: "", name, text: "", cumulative: "", kept: {}, keptInFunction: {} };
        this.#drafts.push(draft);
      }
      if (piece.name) named.add(draft);
      extend(draft, piece);
      draft.malformed ??= parsed?.malformed;
      keepOpaqueFields(draft.kept, entry);
      keepOpaqueFields(draft.keptInFunction, called);
    }
  }

  /** A call keeps the provider's id only if `reasoning`, which goes back unchanged, refers to it. */
  finish(reasoning: JsonObject): ModelAnswer["calls"] {
    const details = Array.isArray(reasoning.reasoning_details) ? reasoning.reasoning_details : [];
    const referenced = new Set(details.map((detail) => objectIn(detail).id));

    return joinNameless(this.#drafts).map((draft) => {
      const kept = draft.kept;
      if (draft.id && referenced.delete(draft.id)) kept.id = draft.id;
      if (Object.keys(draft.keptInFunction).length > 0) kept.function = draft.keptInFunction;
      const name = realName(draft.name || "unnamed", this.#request);
      return {
        name,
        // Groq writes no arguments as `null`.
        ...(draft.text === "null" && this.#takesNothing(name) ? { args: {} } : argumentsOf(draft)),
        ...(Object.keys(kept).length > 0 && { opaque: { chat: kept } }),
      };
    });
  }

  #latestFor({ index, id }: Piece): Draft | undefined {
    const atIndex = (draft: Draft) => index === undefined || draft.index === index;
    const withId = id ? this.#drafts.findLast((draft) => draft.id === id && atIndex(draft)) : undefined;
    return withId ?? this.#drafts.findLast(atIndex);
  }

  #startsAnother(draft: Draft, piece: Piece): boolean {
    const opens = piece.text.trimStart().startsWith("{");
    if (piece.id && draft.id && piece.id !== draft.id) {
      // Some servers mint an id for every piece of one call.
      if (!piece.name) return piece.text === "" && isWhole(draft.text);
      return opens || piece.text === "" || piece.name !== draft.name || isWhole(draft.text);
    }
    if (piece.name && draft.name && piece.name !== draft.name) {
      if (draft.text !== "") return true;
      return this.#offers(draft.name) && this.#offers(piece.name) && !this.#offers(draft.name + piece.name);
    }
    if (!opens || !(piece.name || draft.renamed) || !isWhole(draft.text)) return false;
    // The same call again under the same id sums up its pieces or fills a placeholder. It must not run twice.
    return !(piece.id && (piece.text === draft.text || draft.text === "{}"));
  }

  #takesNothing(name: string): boolean {
    const schema = this.#request.tools.find((tool) => tool.name === name)?.parameters;
    return !schema?.additionalProperties && Object.keys(objectIn(schema?.properties)).length === 0;
  }

  #offers(name: string): boolean {
    return this.#request.tools.some((tool) => wireName(tool.name) === name);
  }
}

function extend(draft: Draft, piece: Piece): void {
  draft.id ||= piece.id;
  draft.name = piece.name.startsWith(draft.name) ? piece.name : draft.name + piece.name;
  if (piece.text === "") {
    draft.renamed ||= piece.name !== "" && isWhole(draft.text);
    return;
  }
  draft.cumulative = draft.cumulative !== undefined && piece.text.startsWith(draft.cumulative) ? piece.text : undefined;
  // `{}` before or after the real arguments is a placeholder, and all of them again is an echo.
  if (draft.text === "{}" && piece.text.trim() !== "") draft.text = piece.text;
  else if (!((piece.text === "{}" || piece.text === draft.text) && isWhole(draft.text))) draft.text += piece.text;
}

/** A server that counts pieces, not calls, gives the rest of a call's arguments under new indexes. */
function joinNameless(drafts: readonly Draft[]): Draft[] {
  const joined: Draft[] = [];
  for (const draft of drafts) {
    const previous = joined.at(-1);
    if (draft.name) joined.push(draft);
    else if (previous && !isWhole(previous.text)) previous.text += draft.text;
    else if (draft.text.trim() !== "") joined.push(draft);
  }
  return joined;
}

function argumentsOf({ text, cumulative, malformed }: Draft): ReturnType<typeof readArguments> {
  if (malformed) return { args: {}, malformed };
  const read = readArguments(text);
  return read.malformed && cumulative && isWhole(cumulative) ? readArguments(cumulative) : read;
}

function isWhole(text: string): boolean {
  return text.trimEnd().endsWith("}") && parseJson(text) !== undefined;
}
