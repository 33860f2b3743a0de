// Finds the queues that have waiting rows. The cost follows the queues in use: no statement names a
// queue without rows, and none reads through the rows that wait.
import { batches } from '../batches.js';
import { queryColumn } from '../connection.js';
import { SELECTS_IN_A_STATEMENT, sql } from '../sql.js';
import type { Store } from '../store.js';
import { readFirstDueTimes } from './claims.js';
import { fromTasks } from './select-tasks.js';

/** Further ahead than any due time. */
export const ANY_TIME_AHEAD_MS = 1e15;

/** Reads the first due time of each queue that has a row due within `withinMs`, in the order of their names. */
export function readQueueDueTimes(
  store: Store,
  withinMs = ANY_TIME_AHEAD_MS,
): Promise<Map<string, number>> {
  return store.dialect.family === 'mysql' ? looseScan(store, withinMs) : skipScan(store, withinMs);
}

/** One statement, which reads two index entries for each queue in use. */
async function skipScan(store: Store, withinMs: number): Promise<Map<string, number>> {
  const { rows } = await store.connection.query(sql`
    SELECT queue, due_at FROM (
      SELECT q.queue, (
        SELECT t.due_at ${fromTasks(store, 'task_due')} AND t.queue = q.queue
          AND t.due_at IS NOT NULL ORDER BY t.due_at LIMIT 1
      ) AS due_at FROM (${store.dialect.selectQueues(store)}) q
    ) firsts WHERE due_at <= ${store.now()} + ${withinMs} ORDER BY queue`);
  return new Map(rows.map((row) => [row.queue as string, Number(row.due_at)]));
}

/**
 * MySQL and MariaDB seek in an index only by constants, so the names are read first. `MIN(due_at)` with
 * `GROUP BY` would do both, but it reads every row while the server has the statistics of a nearly
 * empty table, which it keeps until it reopens the table. With `COUNT(DISTINCT …)` it always skips.
 */
async function looseScan(store: Store, withinMs: number): Promise<Map<string, number>> {
  const { connection, dialect } = store;
  const from = fromTasks(store, 'task_due');
  const names = await queryColumn(
    connection,
    sql`SELECT t.queue, COUNT(DISTINCT t.namespace, t.queue) AS one ${from}
      GROUP BY t.namespace, t.queue ORDER BY t.namespace, t.queue`,
    'queue',
  );
  const found = new Map<string, number>();
  for (const batch of batches(names, dialect.batchSize)) {
    let unread = batch;
    // A list of ranges costs far less than a subquery for each queue, unless a backlog fills the page.
    if (batch.length > SELECTS_IN_A_STATEMENT && withinMs < ANY_TIME_AHEAD_MS) {
      const { rows } = await connection.query(sql`
        SELECT t.queue, t.due_at ${from} AND t.queue ${dialect.oneOf(batch)}
          AND t.due_at <= ${store.now()} + ${withinMs}
        ORDER BY t.queue, t.due_at LIMIT ${dialect.batchSize}`);
      for (const { queue, due_at: dueAt } of rows) {
        if (!found.has(queue as string)) found.set(queue as string, Number(dueAt));
      }
      const last = rows[dialect.batchSize - 1]?.queue as string | undefined;
      unread = last === undefined ? [] : batch.slice(batch.indexOf(last) + 1);
    }
    const filters = unread.map((queue) => ({ queue }));
    const dueTimes = await readFirstDueTimes(store, filters, withinMs);
    for (const [index, queue] of unread.entries()) {
      const dueAt = dueTimes[index] ?? Infinity;
      if (dueAt < Infinity) found.set(queue, dueAt);
    }
  }
  return found;
}
