import type { SchedulerOverview } from '../../task/views.js';
import { join, raw, sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';
import { fromHistory } from './history.js';
import { countInQueues, isDueBy, type Queue } from './queues.js';
import { countUpTo, fromTasks, HAS_FAILED, IS_CLAIMED, IS_PAUSED } from './select-tasks.js';

/** Counts the tasks in each state, up to `limit` each. Waiting tasks are counted only in `queues`. */
export async function countTasks(
  store: Store,
  queues: readonly Queue[],
  now: number,
  limit: number,
): Promise<SchedulerOverview['tasks']> {
  // Each count is ordered like its index, because a limit alone invites a table scan.
  const byName = raw(store.dialect.needsOrderForIndex ? 'ORDER BY t.name' : '');
  const others = {
    running: sql`${fromTasks(store, 'task_lease')} AND ${IS_CLAIMED} ORDER BY t.lease_until`,
    paused: sql`${fromTasks(store, 'task_override')} AND ${IS_PAUSED} AND t.parent IS NULL
      ${byName}`,
    failed: sql`${fromTasks(store, 'task_failing')} AND ${HAS_FAILED} ${byName}`,
  };
  return {
    scheduled: await countInQueues(store, queues, sql`t.due_at > ${now}`, limit),
    due: await countInQueues(store, queues, isDueBy(now), limit),
    ...(await countEach(store, others, limit)),
  };
}

/** Counts the history records of each status since a time, up to `limit` each. */
export function countRuns(
  store: Store,
  since: number,
  limit: number,
): Promise<SchedulerOverview['runs']> {
  const from = (status: keyof SchedulerOverview['runs']): Sql =>
    sql`${fromHistory(store, { status, since })} ORDER BY r.finished_at DESC`;
  const sources = {
    succeeded: from('succeeded'),
    failed: from('failed'),
    lost: from('lost'),
    skipped: from('skipped'),
    missed: from('missed'),
  };
  return countEach(store, sources, limit);
}

async function countEach<Key extends string>(
  store: Store,
  sources: Record<Key, Sql>,
  limit: number,
): Promise<Record<Key, number>> {
  const keys = Object.keys(sources) as Key[];
  const columns = keys.map(
    (key) => sql`${countUpTo(sql`SELECT 1 AS one ${sources[key]}`, limit)} AS ${raw(key)}`,
  );
  const { rows } = await store.connection.query(sql`SELECT ${join(columns)}`);
  const counts = keys.map((key) => [key, Number(rows[0]?.[key])]);
  return Object.fromEntries(counts) as Record<Key, number>;
}
