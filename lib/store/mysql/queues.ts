import { batches } from '../batches.js';
import { queryColumn } from '../connection.js';
import { readFirstDueTimes } from '../queries/claims.js';
import { ANY_TIME_AHEAD_MS } from '../queries/queues.js';
import { fromTasks } from '../queries/select-tasks.js';
import { SELECTS_IN_A_STATEMENT, sql } from '../sql.js';
import type { Store } from '../store.js';

/**
 * Implements `Dialect.readQueueDueTimes`.
 *
 * MySQL and MariaDB seek in an index only by constants, so the names are read first. `MIN(due_at)` with
 * `GROUP BY` would do both, but it reads every row while the server has the statistics of a nearly
 * empty table, which it keeps until it reopens the table. With `COUNT(DISTINCT …)` it always skips.
 */
export async function readQueueDueTimes(
  store: Store,
  withinMs: number,
): Promise<Map<string, number>> {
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
