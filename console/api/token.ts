import { Store } from "../store.js";

const KEY = "archmax.token";

/** Null when there is none, in which case the server may still know the person by its own login. */
export const token = new Store<string | null>(localStorage.getItem(KEY));

/** The token of a `#token=…` link, until the server has said whether it is valid. */
export const linkedToken = new Store<string | undefined>(undefined);

export function saveToken(value: string | null): void {
  if (value === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, value);
  token.set(value);
}

/** Takes the token out of a link, and follows signing in and out in other tabs. */
export function watchForTokens(): void {
  takeFromLink("#/");
  addEventListener("hashchange", ({ oldURL }) => takeFromLink(new URL(oldURL).hash || "#/"));
  addEventListener("storage", ({ key }) => (key ?? KEY) === KEY && token.set(localStorage.getItem(KEY)));
}

function takeFromLink(before: string): void {
  if (!location.hash.startsWith("#token=")) return;
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", before);
  if (given) linkedToken.set(given);
}
