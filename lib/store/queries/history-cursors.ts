// The cursors are a row of `scheduler_app` under the empty namespace, where no release looks for apps.
import { sql } from '../sql.js';
import type { Store } from '../store.js';
import { fromRuns, type RecordKey } from './history-pruning.js';

/** How far the pruning of a namespace's history has come. Losing them costs one pass over the old records. */
export interface HistoryCursors {
  /** The newest record that was kept past the retention. */
  readonly lastKept?: RecordKey;
  /** The record after which the sweep of the kept records goes on. Without it, the sweep starts over. */
  readonly sweep?: RecordKey;
}

/** Reads the cursors. Returns null if no record finished before the time, so that nothing is to be pruned. */
export async function readHistoryCursors(
  store: Store,
  before: number,
): Promise<HistoryCursors | null> {
  const { rows } = await store.connection.query(sql`
    SELECT (
      SELECT details FROM ${store.tables.app} WHERE namespace = '' AND name = ${rowName(store)}
    ) AS details
    FROM (
      SELECT finished_at ${fromRuns(store, 'run_time')} AND finished_at < ${before}
      ORDER BY finished_at LIMIT 1
    ) oldest`);
  if (rows[0] === undefined) return null;
  return JSON.parse((rows[0].details as string | null) ?? '{}') as HistoryCursors;
}

/** Inserts or replaces the cursors. */
export async function writeHistoryCursors(store: Store, cursors: HistoryCursors): Promise<void> {
  await store.connection.query(sql`
    INSERT INTO ${store.tables.app} (namespace, name, booted_at, details)
    VALUES ('', ${rowName(store)}, 0, ${JSON.stringify(cursors)})
    ${store.dialect.upsert('namespace, name', ['details'])}`);
}

function rowName({ namespace }: Store): string {
  return `history:${namespace}`;
}
