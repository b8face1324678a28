import { Store } from "../store.js";

const KEY = "archmax.token";

/** Null when there is none, in which case the server may still know the person by its own login. */
export const token = new Store<string | null>(localStorage.getItem(KEY));

export function saveToken(value: string | null): void {
  if (value === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, value);
  token.set(value);
}

/** Signs in from a `#token=…` link, and follows signing in and out in other tabs. */
export function watchForTokens(): void {
  takeFromLink();
  addEventListener("hashchange", takeFromLink);
  addEventListener("storage", () => token.set(localStorage.getItem(KEY)));
}

function takeFromLink(): void {
  if (!location.hash.startsWith("#token=")) return;
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", "#/");
  if (given) saveToken(given);
}
