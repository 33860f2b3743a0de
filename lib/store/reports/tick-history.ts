import { numberOrNull } from '../columns.js';
import { sql } from '../sql.js';
import type { Store } from '../store.js';
import { fromHistory } from './history.js';

/** What history still holds about a task's ticks. */
export interface TickHistory {
  /** The ticks in the range that have a record of their own, or begin one. */
  readonly recorded: ReadonlySet<number>;
  readonly succeeded: ReadonlySet<number>;
  /** How many records the task has in all. */
  readonly count: number;
  /** When the oldest of them ended. */
  readonly oldestAt: number | null;
}

/** Reads what became of a task's ticks from `first` to `last`. */
export async function readTickHistory(
  outer: Store,
  name: string,
  first: number,
  last: number,
): Promise<TickHistory> {
  // A caller's snapshot may lack a success.
  const store = outer.outside ?? outer;
  const { rows } = await store.connection.query(sql`
    SELECT DISTINCT r.scheduled_at, r.status ${fromHistory(store, { name, since: first })}
      AND r.scheduled_at >= ${first} AND r.scheduled_at <= ${last}`);
  const totals = await store.connection.query(sql`
    SELECT COUNT(*) AS total, MIN(r.finished_at) AS oldest ${fromHistory(store, { name })}`);
  const ticksOf = (some: typeof rows): Set<number> =>
    new Set(some.map((row) => Number(row.scheduled_at)));
  return {
    recorded: ticksOf(rows),
    succeeded: ticksOf(rows.filter(({ status }) => status === 'succeeded')),
    count: Number(totals.rows[0]?.total),
    oldestAt: numberOrNull(totals.rows[0]?.oldest),
  };
}
