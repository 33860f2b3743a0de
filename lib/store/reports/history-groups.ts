import type { RunRecord } from '../../task/run-record.js';
import type { RunGroup } from '../../task/run/timeline.js';
import { join, NOTHING, raw, sql, unionAll } from '../sql.js';
import type { Store } from '../store.js';
import { fromHistory, type HistoryQuery, rangesOf } from './history.js';
import { abortedFlag, END, NODE, START } from './record-conditions.js';

/** Changes whenever a record is added to a part of history, or removed from it. */
export interface Checksum {
  readonly count: number;
  readonly sum: number;
}

/** Reads a checksum for each query. It reads only an index, if a query has just times and a name or statuses. */
export async function readChecksums(
  store: Store,
  queries: readonly HistoryQuery[],
): Promise<Checksum[]> {
  const selects = queries.map(
    (
      query,
      index,
    ) => sql`SELECT ${raw(`${index}`)} AS part, COUNT(*) AS total, SUM(r.finished_at % 1000003) AS times
      ${fromHistory(store, query)}`,
  );
  const { rows } = await store.connection.query(sql`${join(selects, ' UNION ALL ')} ORDER BY part`);
  return rows.map((row) => ({ count: Number(row.total), sum: Number(row.times) }));
}

/**
 * Sums up the records that have the same node and status, and that start and end in the same `step`s.
 * With `byTask`, a group also has one handler, or else one name.
 */
export async function readGroups(
  store: Store,
  query: HistoryQuery,
  { step, byTask, limit }: { step: number; byTask: boolean; limit?: number },
): Promise<RunGroup[]> {
  const records = rangesOf(store, query).map(
    (range) => sql`SELECT ${NODE} AS node, r.handler, r.name, r.status, r.ticks, r.scheduled_at,
      r.finished_at, ${abortedFlag(store)} AS aborted, ${START} AS starts_at, ${END} AS ends_at
      ${fromHistory(store, range)}`,
  );
  const task = raw(byTask ? ', handler, COALESCE(handler, name)' : '');
  const { rows } = await store.connection.query(sql`
    SELECT node, status, aborted, ${raw(byTask ? 'handler' : 'NULL AS handler')}, MIN(name) AS name,
      COUNT(*) AS records, SUM(ticks) AS ticks, MIN(starts_at) AS first_start,
      MIN(ends_at) AS first_end, MAX(ends_at) AS last_end,
      MIN(scheduled_at) AS scheduled_at, MIN(finished_at) AS finished_at
    FROM (${unionAll(records)}) found
    GROUP BY starts_at - starts_at % ${step}, ends_at - ends_at % ${step}, node, status, aborted ${task}
    ${limit === undefined ? NOTHING : sql`LIMIT ${limit}`}`);
  return rows.map((row) => {
    const name = row.name as string;
    const handler = row.handler as string | null;
    const run = {
      name,
      scheduledAt: Number(row.scheduled_at),
      finishedAt: Number(row.finished_at),
    };
    return {
      node: row.node as string | null,
      handler,
      name: byTask && handler === null ? name : null,
      status: row.status as RunRecord['status'],
      aborted: Number(row.aborted) === 1,
      count: Number(row.ticks),
      firstStart: Number(row.first_start),
      firstEnd: Number(row.first_end),
      lastEnd: Number(row.last_end),
      run: Number(row.records) === 1 ? run : null,
    };
  });
}
