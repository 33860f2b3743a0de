import { errorCode } from '../connection.js';
import { join, raw, sql } from '../sql.js';
import { type Dialect, inTransaction, type NewTask, newToken, type Store } from '../store.js';
import { claim, insertion, lock, renew, write } from '../shared/write.js';

/** MySQL and MariaDB. */
export const mysql: Dialect = {
  family: 'mysql',
  // No zone takes part, so neither the session's nor a change of daylight saving can shift it.
  now: raw("(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000)"),
  // From 1,000 values on, MariaDB turns a list into a join, which locks rows that are not on it.
  batchSize: 500,
  locksGaps: true,
  // MySQL frees such a row at once, and MariaDB at the commit.
  locksScannedRows: true,
  lock: (mode) => raw(mode === 'skip' ? 'FOR UPDATE SKIP LOCKED' : 'FOR UPDATE'),
  oneOf: (values) => sql`IN (${join(values)})`,
  using: (tables, index) =>
    sql`FORCE INDEX (${index === 'primary' ? raw('PRIMARY') : tables.index(index)})`,
  upsert: (_key, columns) =>
    raw(`ON DUPLICATE KEY UPDATE ${columns.map((name) => `${name} = VALUES(${name})`).join(', ')}`),
  queues: ({ tables, namespace }) => sql`
    SELECT t.queue FROM ${tables.task} t ${mysql.using(tables, 'task_due')}
    WHERE t.namespace = ${namespace}
    GROUP BY t.namespace, t.queue HAVING MAX(t.due_at) IS NOT NULL`,
  claim,
  renew,
  write,
  insert,
};

/** Always as an upsert: a plain INSERT that meets a name takes a shared lock, on which callers deadlock. */
async function insert(outer: Store, tasks: readonly NewTask[]): Promise<string[]> {
  const revision = newToken();
  const statement = sql`${insertion(outer, tasks, revision)} ON DUPLICATE KEY UPDATE`;
  const named = tasks.map(({ task }) => task);
  // The count of affected rows does not tell an insert from an update. The reply's id can, for one
  // row, but a caller's transaction may have its own use for that.
  if (tasks.length === 1 && !outer.connection.inTransaction) {
    try {
      const reply = await outer.connection.query(
        sql`${statement} fence = LAST_INSERT_ID(fence + 1) - 1`,
      );
      return reply.insertId > 0 ? [] : named.map(({ name }) => name);
    } catch (error) {
      // The transaction below is tried again after a deadlock.
      if (errorCode(error) !== 'ER_LOCK_DEADLOCK') throw error;
    }
  }
  return inTransaction(outer, async (store) => {
    await store.connection.query(sql`${statement} name = name`);
    const rows = await lock(store, named, raw('t.revision'));
    return rows.filter((row) => row.revision === revision).map((row) => row.name as string);
  });
}
