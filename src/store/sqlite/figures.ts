import { type BacklogRow, backlogOf, encodeOptional, figureOf, figureRowOf, wholeInbox } from "../encoding.js";
import type { Figure, FigureStore } from "../port.js";
import type { Database } from "./database.js";

const addFigure = `
  INSERT INTO figures VALUES (@span, @start, @workflow, @name, @label, @value)
  ON CONFLICT DO UPDATE SET value = value + excluded.value`;

const selectFigures = `
  SELECT * FROM figures WHERE span = @span AND start >= @from AND (@workflow IS NULL OR workflow = @workflow)`;

const selectBacklogs = `
  SELECT workflow, sum(queued) AS queued, sum(waiting) AS waiting, min(since) AS since FROM (
    SELECT workflow, count(*) AS queued, 0 AS waiting, NULL AS since FROM firings
    WHERE workflow IS NOT NULL GROUP BY workflow
    UNION ALL
    SELECT workflow, 0, count(*), min(parked) FROM inboxes INDEXED BY inboxes_by_parked
    WHERE inbox = '${wholeInbox}' GROUP BY workflow
  ) GROUP BY workflow`;

export function figureStore(database: Database): FigureStore {
  return {
    add: (figures, hoursFrom) =>
      database.write("volatile", (connection) => {
        for (const figure of figures) connection.run(addFigure, figureRowOf(figure));
        connection.run("DELETE FROM figures WHERE span = 'hour' AND start < ?", hoursFrom);
      }),
    async read({ span, from, workflow }) {
      const parameters = { span, from, workflow: encodeOptional(workflow) };
      const rows = await database.read((connection) => connection.all<Figure>(selectFigures, parameters));
      return (rows ?? []).map(figureOf);
    },
    async backlogs() {
      const rows = await database.read((connection) => connection.all<BacklogRow>(selectBacklogs));
      return (rows ?? []).map(backlogOf);
    },
  };
}
