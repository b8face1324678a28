// The figures of every workflow, for a dashboard and for Prometheus.
import { z } from "zod";
import type { WorkflowStats } from "../../sdk/stats.js";
import { route } from "../route.js";
import { openObject } from "./session-schemas.js";

const PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";

const step = z.enum(["hour", "day"]).optional();

export const statsRoutes = [
  route(
    "GET /v1/stats",
    {
      id: "getStats",
      summary: "Turns, blocked calls, decisions, the queue and the model's bill, by workflow",
      needs: "monitor",
      query: z.strictObject({
        workflow: z.string().optional(),
        since: z.string().optional().describe("Such as 24h or 7d. Without it, the totals are for all time."),
        step: step.describe("The length of a bucket: an hour for up to 48h, and a day beyond, unless given."),
      }),
      answers: {
        200: z.object({ since: z.string().optional(), step, workflows: z.array(openObject<WorkflowStats>()) }),
      },
    },
    ({ query }, { runtime }) => runtime.stats(query),
  ),

  route(
    "GET /metrics",
    { id: "getMetrics", summary: "The same for Prometheus", needs: "monitor", answers: { 200: PROMETHEUS_TEXT } },
    async (_, { runtime }) => new Response(await runtime.metrics(), { headers: { "Content-Type": PROMETHEUS_TEXT } }),
  ),
];
