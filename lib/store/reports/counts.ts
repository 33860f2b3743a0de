import type { RunRecord } from '../../task/run-record.js';
import type { SchedulerOverview } from '../../task/views.js';
import { batches, inBatches } from '../batches.js';
import { fromTasks, HAS_FAILED, IS_CLAIMED, IS_PAUSED } from '../queries/select-tasks.js';
import { join, NOTHING, raw, SELECTS_IN_A_STATEMENT, sql, type Sql, unionAll } from '../sql.js';
import type { Store } from '../store.js';
import { fromHistory } from './history.js';
import { NOT_ABORTED } from './problems.js';
import { fromQueue, isDueBy, type Queue, withRowsDueBy } from './queues.js';

/** Which tasks to count. */
interface CountQuery {
  /** Waiting tasks are counted only in these queues. */
  readonly queues: readonly Queue[];
  /** The tasks that have a running child, and so are not listed as paused. */
  readonly runningParents: readonly string[];
  readonly now: number;
}

const IS_TASK = raw('t.parent IS NULL');

/** Counts the tasks in each state, up to `limit` each. `running` counts runs, and so children too. */
export async function countTasks(
  store: Store,
  { queues, runningParents, now }: CountQuery,
  limit: number,
): Promise<SchedulerOverview['tasks'] & { aborted: number }> {
  const scheduled = await countInQueues(
    store,
    queues,
    sql`t.due_at > ${now} AND ${IS_TASK}`,
    limit,
  );
  const isDue = sql`${isDueBy(now)} AND ${IS_TASK}`;
  const due = await countInQueues(store, withRowsDueBy(queues, now), isDue, limit);
  const isIdle = sql`t.lease_until IS NULL
    ${runningParents.length > 0 ? sql`AND NOT (t.name ${store.dialect.oneOf(runningParents)})` : NOTHING}`;
  // Each count is ordered like its index, because a limit alone invites a table scan.
  const byName = raw(store.dialect.needsOrderForIndex ? 'ORDER BY t.name' : '');
  const others = [
    sql`${fromTasks(store, 'task_lease')} AND ${IS_CLAIMED} ORDER BY t.lease_until`,
    sql`${fromTasks(store, 'task_override')} AND ${IS_PAUSED} AND ${IS_TASK} AND ${isIdle} ${byName}`,
    sql`${fromTasks(store, 'task_failing')} AND ${HAS_FAILED} ${byName}`,
    sql`${fromTasks(store, 'task_failing')} AND ${HAS_FAILED} AND ${NOT_ABORTED} ${byName}`,
  ];
  const counts = await countEach(store, others.map(rowsOf), limit);
  const [running = 0, paused = 0, failed = 0, notAborted = 0] = counts;
  return { scheduled, due, running, paused, failed, aborted: failed - notAborted };
}

/** Counts the history records of some statuses since a time, up to `limit` each. */
export async function countRuns<Status extends RunRecord['status']>(
  store: Store,
  statuses: readonly Status[],
  query: { since: number; aborted?: boolean },
  limit: number,
): Promise<Record<Status, number>> {
  const selects = statuses.map((status) =>
    rowsOf(sql`${fromHistory(store, { ...query, status })} ORDER BY r.finished_at DESC`),
  );
  const counts = await countEach(store, selects, limit);
  const entries = statuses.map((status, index) => [status, counts[index]]);
  return Object.fromEntries(entries) as Record<Status, number>;
}

/** Counts the rows of all the queues that meet a condition, up to `limit`. */
export async function countInQueues(
  store: Store,
  queues: readonly Queue[],
  condition: Sql,
  limit: number,
): Promise<number> {
  let total = 0;
  for (const batch of batches(queues, SELECTS_IN_A_STATEMENT)) {
    const selects = batch.map(
      (it) => sql`${rowsOf(fromQueue(store, it, condition))} LIMIT ${limit}`,
    );
    const [count = 0] = await countEach(store, [unionAll(selects)], limit);
    total += count;
    if (total >= limit) break;
  }
  return Math.min(total, limit);
}

/** Counts the due rows of each queue, up to `limit` each. */
export async function countDueByQueue(
  store: Store,
  queues: readonly Queue[],
  now: number,
  limit: number,
): Promise<number[]> {
  const due = withRowsDueBy(queues, now);
  const selects = due.map((queue) => rowsOf(fromQueue(store, queue, isDueBy(now))));
  const counts = await inBatches(selects, SELECTS_IN_A_STATEMENT, (batch) =>
    countEach(store, batch, limit),
  );
  const byQueue = new Map(due.map((queue, index) => [queue, counts[index]]));
  return queues.map((queue) => byQueue.get(queue) ?? 0);
}

/** Counts the rows that have an expiry, up to `limit`. */
export async function countExpiring(store: Store, limit: number): Promise<number> {
  const from = sql`${fromTasks(store, 'task_expiry')} AND t.expires_at IS NOT NULL`;
  const [count = 0] = await countEach(store, [rowsOf(sql`${from} ORDER BY t.expires_at`)], limit);
  return count;
}

function rowsOf(from: Sql): Sql {
  return sql`SELECT 1 AS one ${from}`;
}

/** Counts the rows of each SELECT in one statement, and stops each count at `limit`. */
async function countEach(store: Store, selects: readonly Sql[], limit: number): Promise<number[]> {
  const columns = selects.map(
    (select, index) =>
      sql`(SELECT COUNT(*) FROM (${select} LIMIT ${limit}) counted) AS ${raw(`count_${index}`)}`,
  );
  const { rows } = await store.connection.query(sql`SELECT ${join(columns)}`);
  return selects.map((_, index) => Number(rows[0]?.[`count_${index}`]));
}
