import type { Product } from '../drivers/dialect-of.js';
import { raw, type Sql, sql } from '../sql.js';
import type { Tables } from '../tables.js';
import { columnTypes } from '../schema/column-types.js';
import { commonTables } from '../shared/format-1.js';

/** Version 1 of the tables on MySQL and MariaDB. */
export function mysqlSchema(tables: Tables, product: Product): Sql[] {
  const { index } = tables;
  const types = columnTypes(product);
  return [
    sql`CREATE TABLE IF NOT EXISTS ${tables.fence} (
      id bigint NOT NULL AUTO_INCREMENT PRIMARY KEY
    ) ${raw(types.tableOptions)}`,
    ...commonTables(tables, {
      ...types,
      // The name comes first, so that no plan reads, and locks, a whole namespace by this key.
      taskKeys: sql`PRIMARY KEY (name, namespace),
        KEY ${index('task_due')} (namespace, queue, due_at),
        KEY ${index('task_lease')} (namespace, lease_until),
        KEY ${index('task_expiry')} (namespace, expires_at),
        KEY ${index('task_kind')} (namespace, kind),
        KEY ${index('task_override')} (namespace, override(1)),
        KEY ${index('task_failing')} (namespace, failures)`,
      runId: 'bigint NOT NULL AUTO_INCREMENT PRIMARY KEY',
      runKeys: sql`,
        KEY ${index('run_time')} (namespace, finished_at),
        KEY ${index('run_name')} (namespace, name, finished_at),
        KEY ${index('run_status')} (namespace, status, finished_at)`,
    }),
  ];
}
