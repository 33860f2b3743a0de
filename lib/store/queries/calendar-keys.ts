// Finds tasks by their `calendar_key`, which `task/calendar-key.ts` describes.
import { inBatches } from '../batches.js';
import { anyOf, raw, SELECTS_IN_A_STATEMENT, sql } from '../sql.js';
import type { Store } from '../store.js';
import { fromTasks, selectNames } from './select-tasks.js';

/** A key that some tasks have. */
export interface KeyInUse {
  readonly key: string;
  /** The first of their names. */
  readonly task: string;
}

const HAS_KEY = raw('t.calendar_key IS NOT NULL');

/** Reads the keys that tasks have under some versions of calendars. */
export function readKeysInUse(store: Store, ids: readonly string[]): Promise<KeyInUse[]> {
  return inBatches(ids, SELECTS_IN_A_STATEMENT, async (batch) => {
    // A key is an id and a colon, and then perhaps a year. A semicolon is the next character.
    const ranges = batch.map(
      (id) => sql`t.calendar_key >= ${`${id}:`} AND t.calendar_key < ${`${id};`}`,
    );
    const { rows } = await store.connection.query(sql`
      SELECT t.calendar_key, MIN(t.name) AS name ${fromTasks(store, 'task_calendar')}
        AND ${HAS_KEY} AND ${anyOf(ranges)}
      GROUP BY t.namespace, t.calendar_key`);
    return rows.map((row) => ({ key: row.calendar_key as string, task: row.name as string }));
  });
}

/** Reads the next names of the tasks that have a key, in order. */
export function readNamesWithKey(
  store: Store,
  key: string,
  after: string,
  limit: number,
): Promise<string[]> {
  const rest = sql`${HAS_KEY} AND t.calendar_key = ${key} AND t.name > ${after} ORDER BY t.name LIMIT ${limit}`;
  return selectNames(store, 'task_calendar', rest);
}
