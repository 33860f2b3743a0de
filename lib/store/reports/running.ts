import type { ClaimedTask } from '../../task/task.js';
import { fromTasks, IS_CLAIMED, selectTasks } from '../queries/select-tasks.js';
import { NOTHING, sql } from '../sql.js';
import type { Store } from '../store.js';

/** Which claimed rows to read. There are no more of them than the nodes have slots. */
interface ClaimedQuery {
  /** Only these tasks and their children. The list must not be empty. */
  readonly names?: readonly string[];
  /** Only children, which run the overlapping ticks of a task. */
  readonly childrenOnly?: boolean;
  /** Only the stored tasks of this handler. */
  readonly handler?: string;
  /** Only the claims of the node with this label. */
  readonly node?: string;
  /** Only the claims that overlap this span. Both ends are inclusive. */
  readonly during?: { readonly from?: number; readonly to?: number };
  /** Only the rows that come after this row. */
  readonly after?: { readonly claimedAt: number; readonly name: string };
  readonly limit?: number;
}

/** Reads claimed rows, the newest claim first. */
export async function readClaimed(store: Store, query: ClaimedQuery = {}): Promise<ClaimedTask[]> {
  const { names, childrenOnly, handler, node, during, after, limit } = query;
  const isLater =
    after &&
    sql`AND (t.claimed_at < ${after.claimedAt}
    OR (t.claimed_at = ${after.claimedAt} AND t.name > ${after.name}))`;
  const rest = sql`${IS_CLAIMED}
    ${names ? sql`AND COALESCE(t.parent, t.name) ${store.dialect.oneOf(names)}` : NOTHING}
    ${childrenOnly ? sql`AND t.parent IS NOT NULL` : NOTHING}
    ${handler === undefined ? NOTHING : sql`AND t.kind = 'stored' AND t.handler = ${handler}`}
    ${node === undefined ? NOTHING : sql`AND t.claimed_by = ${node}`}
    ${during?.from === undefined ? NOTHING : sql`AND ${store.now()} >= ${during.from}`}
    ${during?.to === undefined ? NOTHING : sql`AND t.claimed_at <= ${during.to}`}
    ${isLater ?? NOTHING}
    ORDER BY t.claimed_at DESC, t.name ${limit === undefined ? NOTHING : sql`LIMIT ${limit}`}`;
  return (await selectTasks(store, 'task_lease', rest)) as ClaimedTask[];
}

/** Counts the rows that each node has claimed, by the node's label. */
export async function countClaimedByNode(store: Store): Promise<Map<string, number>> {
  const { rows } = await store.connection.query(sql`
    SELECT t.claimed_by, COUNT(*) AS total ${fromTasks(store, 'task_lease')} AND ${IS_CLAIMED}
    GROUP BY t.claimed_by`);
  return new Map(rows.map((row) => [row.claimed_by as string, Number(row.total)]));
}
