import { type BacklogRow, backlogOf, encodeOptional, figureOf, figureRowOf, wholeInbox } from "../encoding.js";
import type { Figure, FigureStore } from "../port.js";
import type { Database } from "./database.js";

/** It does not wait for the disk. Every process takes its rows in one order, so that no two wait for each other. */
const addFigures = `
  WITH dropped AS (DELETE FROM archmax.figures WHERE span = 'hour' AND start < $2)
  INSERT INTO archmax.figures
  SELECT given.* FROM json_populate_recordset(NULL::archmax.figures, $1) given, set_config('synchronous_commit', 'off', true)
  ORDER BY span, start, workflow, name, label
  ON CONFLICT (span, start, workflow, name, label) DO UPDATE SET value = figures.value + excluded.value`;

const selectFigures = `
  SELECT * FROM archmax.figures WHERE span = $1 AND start >= $2 AND ($3::text IS NULL OR workflow = $3)`;

const selectBacklogs = `
  SELECT workflow, sum(queued)::int AS queued, sum(waiting)::int AS waiting, min(since) AS since FROM (
    SELECT workflow, count(*) AS queued, 0 AS waiting, NULL::float8 AS since FROM archmax.firings
    WHERE workflow IS NOT NULL GROUP BY workflow
    UNION ALL
    SELECT workflow, 0, count(*), min(coalesce(parked, updated)) FROM archmax.sessions
    WHERE inboxes IS NOT NULL AND inboxes @> '{${wholeInbox}}' GROUP BY workflow
  ) parts GROUP BY workflow`;

export function figureStore(database: Database): FigureStore {
  return {
    async add(figures, hoursFrom) {
      await database.query(addFigures, [JSON.stringify(figures.map(figureRowOf)), hoursFrom]);
    },
    read: async ({ span, from, workflow }) =>
      (await database.query<Figure>(selectFigures, [span, from, encodeOptional(workflow)])).map(figureOf),
    backlogs: async () => (await database.query<BacklogRow>(selectBacklogs, [], { replan: true })).map(backlogOf),
  };
}
