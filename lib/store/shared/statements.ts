import { raw, sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';

/** Implements `Dialect.upsert` on PostgreSQL and SQLite. */
export function onConflictUpdate(key: string, columns: readonly string[]): Sql {
  const assignments = columns.map((column) => `${column} = excluded.${column}`);
  return raw(`ON CONFLICT (${key}) DO UPDATE SET ${assignments.join(', ')}`);
}

/** Implements `Dialect.readQueueDueTimes` on PostgreSQL and SQLite. It reads two index entries for each queue in use. */
export async function skipScanDueTimes(
  store: Store,
  withinMs: number,
): Promise<Map<string, number>> {
  const { connection, tables, dialect, namespace } = store;
  const { rows } = await connection.query(sql`
    SELECT queue, due_at FROM (
      SELECT q.queue, (
        SELECT t.due_at FROM ${tables.task} t ${dialect.using(tables, 'task_due')}
        WHERE t.namespace = ${namespace} AND t.queue = q.queue AND t.due_at IS NOT NULL
        ORDER BY t.due_at LIMIT 1
      ) AS due_at FROM (${skipScanQueues(store)}) q
    ) firsts WHERE due_at <= ${store.now()} + ${withinMs} ORDER BY queue`);
  return new Map(rows.map((row) => [row.queue as string, Number(row.due_at)]));
}

/** Selects each `queue` that has a row with a due time, as a skip scan from queue to queue. */
function skipScanQueues({ tables, dialect, namespace }: Store): Sql {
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
