// The route lives in the fragment, so the server has one page to serve and any path prefix works.
import { useMemo, useSyncExternalStore } from "react";

export interface Route {
  section: string;
  /** A session's id or a workflow's slug. It may hold any character. */
  id?: string;
  query: URLSearchParams;
}

export function hrefOf(section: string, query: Record<string, string | undefined> = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `#/${section}?${new URLSearchParams(given)}` : `#/${section}`;
}

export const sessionHref = (id: string): string => hrefOf("sessions", { id });
export const workflowHref = (id: string): string => hrefOf("workflows", { id });

export function navigate(href: string): void {
  location.hash = href;
}

function subscribe(onChange: () => void): () => void {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => {
    const [, section = "", search] = /^#\/([^?]*)(.*)$/.exec(hash) ?? [];
    const query = new URLSearchParams(search);
    return { section, id: query.get("id") ?? undefined, query };
  }, [hash]);
}
