// A guard sees a text, while the tool acts on what that text resolves to. These are the ways to read an argument.

import { resolveSegments } from "./paths.js";

const URL_PARTS = /^([a-z][a-z0-9+.-]*:\/\/)([^/\\?#]*)([^?#]*)(.*)$/is;
const URL_SEPARATOR = /[/\\]|%2f|%5c/i;
const ORIGIN = /^[^/:]+:\/\/[^/]*/;
const DEFAULT_PORT = /^(?:(http:\/\/.*):80|(https:\/\/.*):443)$/s;

/** A URL, or a glob for URLs, with its scheme and host in lower case and no default port. Other text is unchanged. */
export function withPlainOrigin(text: string): string {
  return text.replace(ORIGIN, (origin) => origin.toLowerCase().replace(DEFAULT_PORT, "$1$2"));
}

/** A glob for URLs with each label of its host as a URL parser gives it, which is in Punycode if it is not ASCII. */
export function withAsciiHost(glob: string): string {
  const ascii = (label: string): string =>
    /\P{ASCII}/u.test(label) && URL.canParse(`http://${label}`) ? new URL(`http://${label}`).hostname : label;
  return withPlainOrigin(glob).replace(ORIGIN, (origin) => origin.replace(/[\p{L}\p{M}\p{N}-]+/gu, ascii));
}

/** A URL, or a glob for URLs, without the credentials before its host. */
export function withoutCredentials(text: string): string {
  return text.replace(ORIGIN, (origin) => origin.replace(/\/\/.*@/s, "//"));
}

/** Where a text leads when it is used as a URL or a path. It keeps the text's own spelling wherever that is harmless. */
export function destinationsOf(text: string): string[] {
  const parsed = asParsed(text);
  const url = URL_PARTS.exec(parsed);
  if (!url) {
    // A tool may open it as a file, or put it after a base URL, where a client and then a server apply the dots.
    const [path = ""] = parsed.split(/[?#]/, 1);
    const inUrl = [/[/\\]/, URL_SEPARATOR].flatMap((separator) => climbed(path.split(separator).map(asDots)));
    const places = [...climbed(text.split(/[/\\]/)), ...inUrl.map((place) => place + parsed.slice(path.length))];
    return places.length > 0 ? places : [text];
  }
  const [, scheme = "", authority = "", path = "", rest = ""] = url;
  const origin = withPlainOrigin(withoutCredentials(scheme + authority));
  // Without the slash, a query could pass for the end of the host.
  return [origin + (path === "" && rest !== "" ? "/" : resolveUrlPath(path)) + rest];
}

/** Without what URL parsers drop before they read anything: tabs, line breaks, and blanks or controls at either end. */
function asParsed(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && text.charCodeAt(start) <= 0x20) start++;
  while (end > start && text.charCodeAt(end - 1) <= 0x20) end--;
  return text
    .slice(start, end)
    .trim()
    .replace(/[\t\n\r]/g, "");
}

/** Where the segments lead, if any of them is `..`. */
function climbed(segments: string[]): string[] {
  if (!segments.includes("..")) return [];
  const { resolved, climbs } = resolveSegments(segments);
  return [`${climbs ? "../" : segments[0] === "" ? "/" : ""}${resolved}`];
}

/** A segment of a URL as `.` or `..` if it can stand for one. Some servers ignore what follows a `;`. */
function asDots(segment: string): string {
  const bare = segment.replace(/%2e/gi, ".").replace(/;.*/s, "");
  return bare === "." || bare === ".." ? bare : segment;
}

function resolveUrlPath(path: string): string {
  const slashed = path.replaceAll("\\", "/");
  const segments = slashed.split(URL_SEPARATOR).map(asDots);
  if (!segments.includes("..")) return slashed;
  // A client applies the dots between real slashes, and a server may then decode the others and apply the rest.
  const sent: string[] = [];
  for (const segment of slashed.split("/").slice(1)) {
    if (/^(\.|%2e){2}$/i.test(segment)) sent.pop();
    else if (!/^(\.|%2e)$/i.test(segment)) sent.push(segment);
  }
  const { resolved } = resolveSegments(sent.flatMap((segment) => segment.split(URL_SEPARATOR)).map(asDots));
  return `/${resolved}${resolved !== "" && slashed.endsWith("/") ? "/" : ""}`;
}

/** Every spelling of a text that a denial is tested against. */
export function spellingsOf(text: string): Set<string> {
  const trimmed = text.trim();
  const { resolved } = resolveSegments(trimmed.split(/[/\\]/));
  const spellings = new Set([text, trimmed, trimmed.normalize("NFC"), resolved, ...destinationsOf(text)]);
  if (/^[/\\]/.test(trimmed)) {
    // It may be the path of a URL whose origin the tool supplies.
    spellings.add(`/${resolved}`).add(servedPath(asParsed(text).replace(/[?#].*/s, "")));
  }
  // The domain of a mail address has no letter case.
  spellings.add(trimmed.replace(/@[^@\s/]+$/, (domain) => domain.toLowerCase()));
  if (!URL.canParse(text)) return spellings;

  const { protocol, hostname, port, pathname, search } = new URL(text);
  if (hostname === "" && protocol !== "file:") return spellings;
  const origin = `${protocol}//${hostname.toLowerCase().replace(/\.$/, "")}${port && `:${port}`}`;
  const served = servedPath(pathname);
  for (const path of [pathname, served, served === "/" ? "" : `${served}/`]) {
    for (const query of ["", search, percentDecoded(search)]) spellings.add(origin + path + query);
  }
  return spellings;
}

function servedPath(path: string): string {
  return `/${resolveSegments(percentDecoded(resolveUrlPath(path)).split(/[/\\]/)).resolved}`;
}

function percentDecoded(text: string): string {
  return text.replace(/(?:%[0-9a-f]{2}){1,4096}/gi, (run) =>
    new TextDecoder().decode(Uint8Array.from(run.slice(1).split("%"), (hex) => Number.parseInt(hex, 16))),
  );
}
