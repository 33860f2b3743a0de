import type { Task } from '../../task/task.js';
import { numberOrNull, TASK_WITHOUT_PAYLOAD } from '../columns.js';
import { anyOf, sql, unionAll } from '../sql.js';
import type { Store } from '../store.js';
import { fromTasks, IS_FUNCTION, queryTasks } from './select-tasks.js';

/** The most rows that one maintenance statement reads or removes. */
export const MAINTENANCE_BATCH = 500;

/** Reads each queue's earliest rows that were due before a time and have not been reported. */
export function readUnreportedOverdue(
  store: Store,
  queues: readonly string[],
  before: number,
  limit: number,
): Promise<Task[]> {
  const selects = queues.map(
    (
      queue,
    ) => sql`SELECT ${TASK_WITHOUT_PAYLOAD} ${fromTasks(store, 'task_due')} AND t.queue = ${queue}
      AND t.due_at < ${before} AND COALESCE(t.reported_overdue, -1) <> t.due_at
      ORDER BY t.due_at LIMIT ${limit}`,
  );
  return queryTasks(store, unionAll(selects));
}

/** Reads a batch of finished one-offs and orphans whose retention has ended. */
export function readPastRetention(store: Store): Promise<Task[]> {
  const select = sql`SELECT ${TASK_WITHOUT_PAYLOAD} ${fromTasks(store, 'task_expiry')}
    AND t.expires_at <= ${store.now()} AND t.claim IS NULL
    ORDER BY t.expires_at LIMIT ${MAINTENANCE_BATCH}`;
  return queryTasks(store, select);
}

/** Scans all function tasks for those that no live node holds and that are not yet marked as orphans. */
export function readOrphanedFunctions(store: Store, liveNodes: readonly string[]): Promise<Task[]> {
  // Unlike `isHeldBy`, this also matches a node that has the job stopped.
  const isHeld = anyOf(liveNodes.map((node) => sql`t.holders LIKE ${`%${node}:%`}`));
  const select = sql`SELECT ${TASK_WITHOUT_PAYLOAD} ${fromTasks(store, 'task_kind')} AND ${IS_FUNCTION}
    AND t.expires_at IS NULL AND (${isHeld}) IS NOT TRUE LIMIT ${MAINTENANCE_BATCH}`;
  return queryTasks(store, select);
}

/** Removes a batch of the oldest history from before a time, and returns whether there may be more. */
export async function pruneRuns(
  { connection, tables, dialect, namespace }: Store,
  before: number,
): Promise<boolean> {
  // This is a separate statement, because as a subquery of the DELETE, MariaDB reads the whole table.
  const { rows } = await connection.query(sql`
    SELECT MAX(finished_at) AS newest FROM (
      SELECT finished_at FROM ${tables.run} r ${dialect.using(tables, 'run_time')}
      WHERE namespace = ${namespace} AND finished_at < ${before}
      ORDER BY finished_at LIMIT ${MAINTENANCE_BATCH}
    ) oldest`);
  const newest = numberOrNull(rows[0]?.newest);
  if (newest === null) return false;
  const { affected } = await connection.query(
    sql`DELETE FROM ${tables.run} WHERE namespace = ${namespace} AND finished_at <= ${newest}`,
  );
  return affected >= MAINTENANCE_BATCH;
}

/** Removes used tokens from the fence table. The newest stay, so that the counter cannot restart. */
export async function pruneFences({ connection, tables, dialect }: Store): Promise<void> {
  if (dialect.ddl.fenceKind === 'SEQUENCE') return;
  const { rows } = await connection.query(
    sql`SELECT MIN(id) AS oldest, MAX(id) AS newest FROM ${tables.fence}`,
  );
  // The deletion stops well before the newest token, where an uncommitted claim may have a row.
  const end = Number(rows[0]?.newest) - MAINTENANCE_BATCH;
  for (let from = Number(rows[0]?.oldest); from < end; from += 10 * MAINTENANCE_BATCH) {
    await connection.query(
      sql`DELETE FROM ${tables.fence} WHERE id < ${Math.min(end, from + 10 * MAINTENANCE_BATCH)}`,
    );
  }
}
