// Which of a conversation's images and PDFs a model is sent, and what it is told in place of the others.
import { limits } from "../base/limits.js";
import { ModelError } from "./errors.js";
import type { AnswerOptions, FileSource, Model, ModelAnswer, ModelFile, ModelMessage, ModelRequest } from "./port.js";
import { oncePerObject } from "./portable-request.js";

type Kind = "image" | "pdf";

/** Why a file is not sent: the model takes none of its kind, it would not take this one, or newer ones need the room. */
type Withheld = "kind" | "refused" | "room";

/** What a model's answers and refusals have shown. */
const learnt = oncePerObject((_model: Model) => ({
  takes: new Map<Kind, boolean>(),
  refused: new WeakMap<ModelFile, Withheld>(),
}));

/** A server may drop a PDF without a word, so any other model is sent the text layer as well. */
const readsPdfs = /claude|gpt-(4o|4\.|[5-9])|gemini|(^|\/)o\d/i;
const aboutFiles = /image|pdf|multi-?modal|vision|mmproj/i;
const tooMany = /HTTP 413|many.(image|document)|(at most|maximum of|up to) \d+ (image|pdf|document)|number of images/i;
/** Not "unsupported image", which is said of one damaged file. */
const takesNone =
  /(input|url|content|images|files)\W* (is|are) (not|only) supported|(does not|doesn't|n?o endpoints found that) supports? |not a multi-?modal|unsupported content|unknown (part type|variant)/i;

export function isPdf({ mediaType }: ModelFile): boolean {
  return mediaType === "application/pdf";
}

export function fileName({ path }: ModelFile): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function base64Of(file: ModelFile, { files }: ModelRequest): Promise<string> {
  return (files as FileSource).base64(file);
}

/**
 * Asks with the files that the model is thought to take. After a refusal it asks with fewer, and keeps to the first
 * choice that works, so that no file in a history can stop a session for good.
 */
export async function answerWithFiles(
  model: Model,
  request: ModelRequest,
  options: AnswerOptions,
): Promise<ModelAnswer> {
  const { files: source, messages } = request;
  if (!source || !messages.some((message) => filesIn(message).length > 0)) return model.answer(request, options);

  const files = messages.flatMap(filesIn);
  const { takes, refused } = learnt(model);
  const withheld = new Map<ModelFile, Withheld>();
  for (const file of files) {
    const reason = takes.get(kindOf(file)) === false ? "kind" : refused.get(file);
    if (reason) withheld.set(file, reason);
  }
  for (const file of crowdedOut(files.filter((each) => !withheld.has(each)))) withheld.set(file, "room");
  const sent = files.filter((file) => !withheld.has(file));

  async function answerWithout(dropped: ModelFile[], why: Withheld = "refused"): Promise<ModelAnswer> {
    const reasons = new Map([...withheld, ...dropped.map((file) => [file, why] as const)]);
    const shown: ModelMessage[] = [];
    for (const message of messages) shown.push(await asShown(message, reasons, model, source as FileSource));
    const answer = await model.answer({ ...request, messages: shown }, options);
    for (const file of sent) if (!reasons.has(file)) takes.set(kindOf(file), true);
    return answer;
  }

  try {
    return await answerWithout([]);
  } catch (error) {
    if (!mayBeAboutFiles(error)) throw error;
    const fresh = new Set(
      messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1).flatMap(filesIn),
    );
    for (const dropped of suspects(sent, fresh, error)) {
      const kinds = new Set(dropped.map(kindOf));
      const wholeKinds = sent.every((file) => dropped.includes(file) || !kinds.has(kindOf(file)));
      const takesNoSuch = takesNone.test(error.message) && wholeKinds && ![...kinds].some((kind) => takes.get(kind));
      const makesRoom = tooMany.test(error.message) && !dropped.some((file) => fresh.has(file));
      const why = takesNoSuch ? "kind" : makesRoom ? "room" : "refused";
      const answer = await answerWithout(dropped, why).catch((again: unknown) => {
        if (!mayBeAboutFiles(again)) throw again;
      });
      if (!answer) continue;
      if (takesNoSuch) for (const kind of kinds) takes.set(kind, false);
      for (const file of dropped) refused.set(file, why);
      source.warn(
        `The model ${model.id} was not shown ${dropped.map(({ path }) => path).join(", ")}. ${error.message}`,
      );
      return answer;
    }
    throw error;
  }
}

function filesIn(message: ModelMessage): readonly ModelFile[] {
  return (message.role !== "assistant" && message.files) || [];
}

function kindOf(file: ModelFile): Kind {
  return isPdf(file) ? "pdf" : "image";
}

/** The oldest files, once they no longer fit in a request. Half the room is cleared at a time, as each change costs the cache. */
function crowdedOut(files: ModelFile[]): ModelFile[] {
  let first = 0;
  let bytes = 0;
  for (const [last, { size }] of files.entries()) {
    bytes += size;
    const fits = (share: number): boolean =>
      bytes <= share * limits.shownFileBytes && last - first < share * limits.shownFiles;
    if (fits(1)) continue;
    while (first < last && !fits(0.5)) bytes -= files[first++]?.size ?? 0;
  }
  return files.slice(0, first);
}

/** Many refusals do not say what they are about, and local servers refuse an image with status 500. */
function mayBeAboutFiles(error: unknown): error is ModelError {
  if (!(error instanceof ModelError) || /HTTP (40[123]|429)/.test(error.message)) return false;
  return error.fault === "refused" || error.fault === "overflow" || aboutFiles.test(error.message);
}

/** The sets of files to go without, the least loss first. A PDF loses little, since its text stands in. */
function suspects(sent: ModelFile[], fresh: Set<ModelFile>, error: ModelError): ModelFile[][] {
  const recent = sent.filter((file) => fresh.has(file));
  const images = (files: ModelFile[]): ModelFile[] => files.filter((file) => !isPdf(file));
  const older = sent.filter((file) => !fresh.has(file));
  let sets = [recent.filter(isPdf), images(recent), sent.filter(isPdf), older, images(sent), sent];
  if (tooMany.test(error.message)) sets = [older, ...sets];
  // A full context is for a summary to mend, unless it is a new PDF that does not fit.
  else if (error.fault === "overflow") sets = [recent.filter(isPdf)];
  const distinct = new Map(sets.map((set) => [set.map((file) => sent.indexOf(file)).join(), set]));
  return [...distinct.values()].filter((set) => set.length > 0);
}

const shownAs = oncePerObject((_message: ModelMessage) => new Map<string, ModelMessage>());

async function asShown(
  message: ModelMessage,
  withheld: ReadonlyMap<ModelFile, Withheld>,
  model: Model,
  source: FileSource,
): Promise<ModelMessage> {
  if (message.role === "assistant" || !message.files?.length) return message;
  const { files } = message;
  const reasons = files.map((file) => withheld.get(file) ?? (isPdf(file) && !readsPdfs.test(model.id) ? "sent" : ""));
  if (reasons.every((reason) => reason === "")) return message;

  let shown = shownAs(message).get(reasons.join());
  if (!shown) {
    const texts = [message.text];
    for (const [index, file] of files.entries()) {
      const reason = reasons[index];
      if (reason) texts.push(await standIn(file, reason, source));
    }
    shown = { ...message, text: texts.join("\n\n"), files: files.filter((file) => !withheld.has(file)) };
    shownAs(message).set(reasons.join(), shown);
  }
  return shown;
}

async function standIn(file: ModelFile, reason: Withheld | "sent", source: FileSource): Promise<string> {
  // A person chose the name, and it must not pass for a tag of the runtime's.
  const path = file.path.replaceAll("<", "&lt;");
  if (reason === "room") return `[${path} is not shown, to leave room for newer files. read_file shows it again.]`;
  if (isPdf(file)) return `[The text layer of ${path}:]\n${await source.text(file)}`;
  return reason === "kind"
    ? `[You cannot see the image ${path}: this model does not take images. If it matters, say so and ask what it shows.]`
    : `[You cannot see the image ${path}: the model's provider refused it. It may be damaged or too large. If it matters, say so and ask for a smaller PNG or JPEG.]`;
}
