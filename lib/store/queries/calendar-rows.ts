// The calendar table, which operators edit.
import type { CalendarRow } from '../../task/calendars/operator-rows.js';
import { bytesOfValues, statementBatches } from '../batches.js';
import { join, raw, sql } from '../sql.js';
import type { Store } from '../store.js';

/** Reads all rows, as they are committed now. */
export async function readCalendarRows(store: Store): Promise<CalendarRow[]> {
  const { rows } = await store.connection.query(sql`
    SELECT c.calendar, c.day, c.working FROM ${store.tables.calendar} c WHERE c.namespace = ${store.namespace}`);
  return rows.map((row) => ({
    calendar: String(row.calendar),
    day: String(row.day),
    // SQLite stores whatever an operator typed, so each spelling of true counts.
    working: /^\s*(1|t|true|y|yes|on)\s*$/i.test(String(row.working)),
  }));
}

/** Removes some rows, and then adds others. */
export async function replaceCalendarRows(
  store: Store,
  removed: readonly CalendarRow[],
  added: readonly CalendarRow[],
): Promise<void> {
  const { connection, tables, dialect, namespace } = store;
  const batchesOf = (rows: readonly CalendarRow[]): Iterable<CalendarRow[]> =>
    statementBatches(store, rows, ({ calendar, day }) =>
      bytesOfValues([namespace, calendar, day, 0]),
    );
  for (const calendar of new Set(removed.map((row) => row.calendar))) {
    for (const batch of batchesOf(removed.filter((row) => row.calendar === calendar))) {
      await connection.query(sql`
        DELETE FROM ${tables.calendar} WHERE namespace = ${namespace} AND calendar = ${calendar}
          AND day ${dialect.oneOf(batch.map(({ day }) => day))}`);
    }
  }
  for (const batch of batchesOf(added)) {
    const values = batch.map(
      ({ calendar, day, working }) =>
        sql`(${namespace}, ${calendar}, ${day}, ${raw(String(working))})`,
    );
    await connection.query(sql`
      INSERT INTO ${tables.calendar} (namespace, calendar, day, working) VALUES ${join(values)}
      ${dialect.upsert('namespace, calendar, day', ['working'])}`);
  }
}
