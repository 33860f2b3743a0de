import { NOTHING, raw, type Sql, sql } from '../sql.js';
import type { Tables } from '../tables.js';
import { columnTypes } from '../schema/column-types.js';
import { commonTables } from '../shared/format-1.js';
import { partialIndexes } from '../schema/partial-indexes.js';

/** Version 1 of the tables on SQLite. */
export function sqliteSchema(tables: Tables): Sql[] {
  return [
    sql`CREATE TABLE IF NOT EXISTS ${tables.fence} (id integer PRIMARY KEY AUTOINCREMENT)`,
    ...commonTables(tables, {
      ...columnTypes('SQLite'),
      taskKeys: raw('PRIMARY KEY (namespace, name)'),
      runId: 'integer PRIMARY KEY',
      runKeys: NOTHING,
    }),
    sql`CREATE INDEX IF NOT EXISTS ${tables.index('run_time')}
      ON ${tables.run} (namespace, finished_at)`,
    ...partialIndexes(tables),
  ];
}
