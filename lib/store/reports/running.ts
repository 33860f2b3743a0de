import type { ClaimedTask } from '../../task/task.js';
import { NOTHING, type Sql, sql } from '../sql.js';
import type { Store } from '../store.js';
import { fromTasks, IS_CLAIMED, selectTasks } from './select-tasks.js';

/** Which of the rows that a claim holds to read. They are as many as the nodes have slots. */
export interface ClaimedQuery {
  /** Only those of these tasks, the rows of their ticks included. There is at least one. */
  readonly names?: readonly string[];
  /** Only the rows of ticks that run beside each other. */
  readonly childrenOnly?: boolean;
  /** Only those after this one in the order. */
  readonly after?: { readonly claimedAt: number; readonly name: string };
  readonly limit?: number;
}

/** Rows that a claim holds, the newest claim first. */
export async function readClaimed(store: Store, query: ClaimedQuery = {}): Promise<ClaimedTask[]> {
  const { names, childrenOnly, after, limit } = query;
  const later = (place: NonNullable<ClaimedQuery['after']>): Sql =>
    sql`AND (t.claimed_at < ${place.claimedAt}
      OR (t.claimed_at = ${place.claimedAt} AND t.name > ${place.name}))`;
  const rest = sql`${IS_CLAIMED}
    ${names ? sql`AND COALESCE(t.parent, t.name) ${store.dialect.oneOf(names)}` : NOTHING}
    ${childrenOnly ? sql`AND t.parent IS NOT NULL` : NOTHING}
    ${after ? later(after) : NOTHING}
    ORDER BY t.claimed_at DESC, t.name ${limit === undefined ? NOTHING : sql`LIMIT ${limit}`}`;
  return (await selectTasks(store, 'task_lease', rest)) as ClaimedTask[];
}

/** How many rows each node holds, by its label. */
export async function countClaimedByNode(store: Store): Promise<Map<string, number>> {
  const { rows } = await store.connection.query(sql`
    SELECT t.claimed_by, COUNT(*) AS total ${fromTasks(store, 'task_lease')} AND ${IS_CLAIMED}
    GROUP BY t.claimed_by`);
  return new Map(rows.map((row) => [row.claimed_by as string, Number(row.total)]));
}
