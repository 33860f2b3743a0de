import { raw, sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';

/** Implements `Dialect.upsert` on PostgreSQL and SQLite. */
export function onConflictUpdate(key: string, columns: readonly string[]): Sql {
  const assignments = columns.map((column) => `${column} = excluded.${column}`);
  return raw(`ON CONFLICT (${key}) DO UPDATE SET ${assignments.join(', ')}`);
}

/** Implements `Dialect.selectQueues` on PostgreSQL and SQLite, as a skip scan from queue to queue. */
export function skipScanQueues({ tables, dialect, namespace }: Store): Sql {
  const firstAfter = (previous: string): Sql => sql`(
    SELECT t.queue FROM ${tables.task} t ${dialect.using(tables, 'task_due')}
    WHERE t.namespace = ${namespace} AND t.due_at IS NOT NULL AND t.queue > ${raw(previous)}
    ORDER BY t.queue LIMIT 1
  )`;
  return sql`
    WITH RECURSIVE found (queue) AS (
      SELECT ${firstAfter("''")}
      UNION ALL SELECT ${firstAfter('found.queue')} FROM found WHERE found.queue IS NOT NULL
    )
    SELECT queue FROM found WHERE queue IS NOT NULL`;
}

/**
 * The payload of a task, for the INSERT of its child. MySQL lets a statement read the table that it
 * writes only through a derived table, which the LIMIT keeps from being merged away.
 */
export function payloadOf({ tables, namespace }: Store, name: Sql): Sql {
  return sql`(SELECT source.payload FROM (
    SELECT p.payload FROM ${tables.task} p WHERE p.namespace = ${namespace} AND p.name = ${name} LIMIT 1
  ) source)`;
}
