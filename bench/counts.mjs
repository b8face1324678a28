/** Fills a table of counts. Half of the rows have a counter each, as under `per`, and the other half share one, as under a daily total. */
export const countsSql = (table, from, to) => `
  WITH RECURSIVE numbers (n) AS (SELECT ${from} UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ${to})
  INSERT INTO ${table} SELECT CASE WHEN n % 2 = 0 THEN 'shared' ELSE 'own' || n END, n, 'call' || n, 1,
    CASE WHEN n % 2 = 0 THEN n / 2 + 1 ELSE 1 END FROM numbers`;
