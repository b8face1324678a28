// The route lives in the fragment, so the server has one page to serve and any path prefix works. Whatever a person
// has picked on a page is kept there too, so that Back, a reload and a copied link all find it again.
import { useMemo, useSyncExternalStore } from "react";

export interface Route {
  section: string;
  /** A session's id or a workflow's slug. It may hold any character. */
  id?: string;
  query: Query;
}

export type Query = Record<string, string | undefined>;

/** By section, the address at which its list was last seen. */
const lists = new Map<string, string>();

export function hrefOf(section: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `#/${section}?${new URLSearchParams(given)}` : `#/${section}`;
}

export const sessionHref = (id: string): string => hrefOf("sessions", { id });
export const workflowHref = (id: string): string => hrefOf("workflows", { id });
export const overviewHref = (id: string): string => hrefOf("workflows", { id, view: "overview" });

/** A section's list, with the filters and the page that it was left on. */
export function listHref(section: string): string {
  return lists.get(section) ?? hrefOf(section);
}

export function navigate(href: string): void {
  location.hash = href;
}

/** Changes part of the address without adding a step for Back to undo. */
export function amendRoute(changes: Query): void {
  const { section, query } = routeOf(location.hash);
  location.replace(hrefOf(section, { ...query, ...changes }));
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => {
    const route = routeOf(hash);
    if (route.id === undefined) lists.set(route.section, hash);
    return route;
  }, [hash]);
}

function subscribe(onChange: () => void): () => void {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

function routeOf(hash: string): Route {
  const [, section = "", search] = /^#\/([^?]*)(.*)$/.exec(hash) ?? [];
  const query: Query = Object.fromEntries(new URLSearchParams(search));
  return { section, id: query.id, query };
}
