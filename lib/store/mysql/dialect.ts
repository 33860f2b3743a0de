import { errorCode } from '../connection.js';
import type { Dialect } from '../dialect.js';
import { claim } from '../shared/claim.js';
import { containsPattern } from '../shared/name-search.js';
import { insertStatement, lockRows, renew, write } from '../shared/write.js';
import { join, raw, sql } from '../sql.js';
import { inTransaction, type NewTask, newToken, type Store } from '../store.js';
import { ddl } from './ddl.js';
import { driver } from './driver.js';
import { readQueueDueTimes } from './queues.js';

/** MySQL and MariaDB. */
export const mysql: Dialect = {
  family: 'mysql',
  driver,
  ddl,
  // The expression uses no time zone, so neither the session's zone nor daylight saving can shift it.
  now: raw("(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000)"),
  // From 1,000 values on, MariaDB turns a list into a join, which locks rows that are not on it.
  batchSize: 500,
  locksGaps: true,
  // MySQL unlocks a rejected row at once, and MariaDB only at the commit.
  locksScannedRows: true,
  locksNeedWrites: true,
  lacksPartialIndexes: true,
  // Without a hint, a DELETE may scan and wait for other rows.
  deleteVerb: 'DELETE t',
  positionFunction: 'INSTR',
  timeParameter: (time) => sql`${time}`,
  lock: (mode) => raw(mode === 'skip' ? 'FOR UPDATE SKIP LOCKED' : 'FOR UPDATE'),
  oneOf: (values) => sql`IN (${join(values)})`,
  using: (tables, index) =>
    sql`FORCE INDEX (${index === 'primary' ? raw('PRIMARY') : tables.index(index)})`,
  upsert: (_key, columns) =>
    raw(`ON DUPLICATE KEY UPDATE ${columns.map((name) => `${name} = VALUES(${name})`).join(', ')}`),
  // UPPER comes first, because a capital can have two lower-case forms, as the Greek sigma has.
  // COALESCE gives the pattern the column's collation, so that both sides are folded alike.
  nameContains: (text) =>
    sql`LOWER(UPPER(t.name)) LIKE LOWER(UPPER(COALESCE(${containsPattern(text)}, t.name))) ESCAPE '!'`,
  readQueueDueTimes,
  claim,
  renew,
  write,
  insert,
};

/** The insert is an upsert: a plain INSERT of an existing name takes a shared lock, on which callers deadlock. */
async function insert(outer: Store, tasks: readonly NewTask[]): Promise<string[]> {
  const revision = newToken();
  const statement = sql`${insertStatement(outer, tasks, revision)} ON DUPLICATE KEY UPDATE`;
  const named = tasks.map(({ task }) => task);
  // The count of affected rows does not tell an insert from an update. For one row, LAST_INSERT_ID
  // does, but a caller's transaction may rely on that value itself.
  if (tasks.length === 1 && !outer.connection.inTransaction) {
    try {
      const reply = await outer.connection.query(
        sql`${statement} fence = LAST_INSERT_ID(fence + 1) - 1`,
      );
      return reply.insertId > 0 ? [] : named.map(({ name }) => name);
    } catch (error) {
      // After a deadlock, fall through to the transaction below, which retries deadlocks.
      if (errorCode(error) !== 'ER_LOCK_DEADLOCK') throw error;
    }
  }
  return inTransaction(outer, async (store) => {
    await store.connection.query(sql`${statement} name = name`);
    const rows = await lockRows(store, named, raw('t.revision'));
    return rows.filter((row) => row.revision === revision).map((row) => row.name as string);
  });
}
