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

/** A URL, or a glob for URLs, without the credentials before its host. */
export function withoutCredentials(text: string): string {
  return text.replace(ORIGIN, (origin) => origin.replace(/\/\/.*@/s, "//"));
}

/** Where a text leads when it is used as a URL or a path. It keeps the text's own spelling wherever that is harmless. */
export function destinationOf(text: string): string {
  // URL parsers drop these characters before they read anything else.
  const url = URL_PARTS.exec(text.trim().replace(/[\t\n\r]/g, ""));
  if (!url) {
    const segments = text.split(/[/\\]/);
    if (!segments.includes("..")) return text;
    const { resolved, climbs } = resolveSegments(segments);
    return `${climbs ? "../" : segments[0] === "" ? "/" : ""}${resolved}`;
  }
  const [, scheme = "", authority = "", path = "", rest = ""] = url;
  const origin = withPlainOrigin(withoutCredentials(scheme + authority));
  // Without the slash, a query could pass for the end of the host.
  return origin + (path === "" && rest !== "" ? "/" : resolveUrlPath(path)) + rest;
}

function resolveUrlPath(path: string): string {
  const slashed = path.replaceAll("\\", "/");
  const dots = (segment: string): string => {
    // Some servers ignore what follows a `;` in a segment.
    const bare = segment.replace(/%2e/gi, ".").replace(/;.*/s, "");
    return bare === "." || bare === ".." ? bare : segment;
  };
  const segments = slashed.split(URL_SEPARATOR).map(dots);
  if (!segments.includes("..")) return slashed;
  // A client applies the dots between real slashes, and a server may then decode the others and apply the rest.
  const sent: string[] = [];
  for (const segment of slashed.split("/").slice(1)) {
    if (/^(\.|%2e){2}$/i.test(segment)) sent.pop();
    else if (!/^(\.|%2e)$/i.test(segment)) sent.push(segment);
  }
  const { resolved } = resolveSegments(sent.flatMap((segment) => segment.split(URL_SEPARATOR)).map(dots));
  return `/${resolved}${resolved !== "" && slashed.endsWith("/") ? "/" : ""}`;
}

/** Every spelling of a text that a denial is tested against. */
export function spellingsOf(text: string): Set<string> {
  const trimmed = text.trim();
  const { resolved } = resolveSegments(trimmed.split(/[/\\]/));
  const spellings = new Set([text, trimmed, trimmed.normalize("NFC"), resolved, destinationOf(text)]);
  if (/^[/\\]/.test(trimmed)) spellings.add(`/${resolved}`);
  // The domain of a mail address has no letter case.
  spellings.add(trimmed.replace(/@[^@\s/]+$/, (domain) => domain.toLowerCase()));
  if (!URL.canParse(text)) return spellings;

  const { protocol, hostname, port, pathname, search } = new URL(text);
  if (hostname === "") return spellings;
  const origin = `${protocol}//${hostname.toLowerCase().replace(/\.$/, "")}${port && `:${port}`}`;
  const served = `/${resolveSegments(percentDecoded(resolveUrlPath(pathname)).split(/[/\\]/)).resolved}`;
  for (const path of [pathname, served, served === "/" ? "" : `${served}/`]) {
    for (const query of ["", search, percentDecoded(search)]) spellings.add(origin + path + query);
  }
  return spellings;
}

function percentDecoded(text: string): string {
  return text.replace(/(?:%[0-9a-f]{2}){1,4096}/gi, (run) =>
    new TextDecoder().decode(Uint8Array.from(run.slice(1).split("%"), (hex) => Number.parseInt(hex, 16))),
  );
}
