import type { TickHistory } from '../../task/edit/succeeded-ticks.js';
import { readRecord } from '../columns.js';
import { sql } from '../sql.js';
import type { Store } from '../store.js';
import { fromHistory } from './history.js';

/** Reads the records of a task's ticks from `first` to `last`. */
export async function readTickRecords(
  outer: Store,
  name: string,
  first: number,
  last: number,
): Promise<TickHistory['records']> {
  // A caller's snapshot may lack a success.
  const store = outer.outside ?? outer;
  const { rows } = await store.connection.query(sql`
    SELECT DISTINCT r.scheduled_at, r.last_scheduled_at, r.status ${fromHistory(store, { name, since: first })}
      AND COALESCE(r.last_scheduled_at, r.scheduled_at) >= ${first} AND r.scheduled_at <= ${last}`);
  return rows.map(readRecord) as TickHistory['records'];
}
