import {
  type InfiniteData,
  keepPreviousData,
  QueryCache,
  QueryClient,
  queryOptions,
  skipToken,
  type UseInfiniteQueryResult,
  type UseQueryResult,
  useInfiniteQuery,
  useQuery,
} from "@tanstack/react-query";
import type {
  DecisionView,
  Identity,
  Routes,
  SessionView,
  WorkflowSummary,
  WorkflowView,
} from "../../src/server/index.js";
import { api, isRefusal, statusOf } from "./http.js";

/** How often a list is asked for again while its tab is on show. */
const POLL_MS = 3_000;

export function createQueryClient(): QueryClient {
  const client: QueryClient = new QueryClient({
    queryCache: new QueryCache({
      onError(error, { queryKey }) {
        // The token has been revoked: asking who we are leads back to signing in.
        if (statusOf(error) === 401 && queryKey[0] !== "me") void client.invalidateQueries({ queryKey: ["me"] });
      },
    }),
    defaultOptions: {
      // A server on this machine answers even when the browser is offline.
      queries: { networkMode: "always", retry: (failures, error) => failures < 1 && !isRefusal(error) },
      mutations: { networkMode: "always" },
    },
  });
  return client;
}

export function useIdentity(): UseQueryResult<Identity> {
  return useQuery({ queryKey: ["me"], queryFn: () => api("GET /v1/me") });
}

export function seesAll({ role }: Identity): boolean {
  return role === "admin" || role === "viewer";
}

export function useWorkflows(): UseQueryResult<WorkflowSummary[]> {
  return useQuery({
    queryKey: ["workflows"],
    queryFn: async () => (await api("GET /v1/workflows")).workflows,
    refetchInterval: POLL_MS,
  });
}

export function useWorkflow(slug: string): UseQueryResult<WorkflowView> {
  return useQuery({
    queryKey: ["workflow", slug],
    queryFn: () => api("GET /v1/workflows/:slug", { params: { slug } }),
    refetchInterval: POLL_MS,
  });
}

export function useSessions(
  query: Routes["GET /v1/sessions"]["query"],
): UseQueryResult<Routes["GET /v1/sessions"]["response"]> {
  return useQuery({
    queryKey: ["sessions", query],
    queryFn: () => api("GET /v1/sessions", { query }),
    // While someone types, the last results stand until the next have come.
    placeholderData: query.q ? keepPreviousData : undefined,
    refetchInterval: POLL_MS,
  });
}

/** Never served from an earlier visit: nobody should act on a session as it stood then. */
export function sessionQuery(id: string | undefined) {
  return queryOptions({
    queryKey: ["session", id],
    queryFn: id === undefined ? skipToken : () => api("GET /v1/sessions/:id", { params: { id } }),
    gcTime: 0,
  });
}

export function useSession(id: string | undefined): UseQueryResult<SessionView> {
  return useQuery({
    ...sessionQuery(id),
    // No event tells of an input that joins the queue, or of a session that has been erased.
    refetchInterval: ({ state }) => (state.data?.status === "running" || state.data?.queued ? POLL_MS : 5 * POLL_MS),
  });
}

type DecisionPage = Routes["GET /v1/decisions"]["response"];

export function useDecisions(all: boolean): UseInfiniteQueryResult<DecisionView[]> {
  return useInfiniteQuery({
    queryKey: ["decisions", all],
    queryFn: ({ pageParam }) => api("GET /v1/decisions", { query: { all, cursor: pageParam } }),
    initialPageParam: "",
    getNextPageParam: ({ next }: DecisionPage) => next,
    select: ({ pages }: InfiniteData<DecisionPage>) => pages.flatMap(({ decisions }) => decisions),
    refetchInterval: POLL_MS,
  });
}
