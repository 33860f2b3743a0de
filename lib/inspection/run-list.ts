import { readHistory, readRecentHistory } from '../store/reports/history.js';
import { readClaimed } from '../store/reports/running.js';
import type { Store } from '../store/store.js';
import { runInfoOf } from '../task/run/run-info.js';
import type { RunRecord } from '../task/run-record.js';
import { type ClaimedTask, publicName } from '../task/task.js';
import type { Page } from '../task/page.js';
import type { RunInfo } from '../task/run-views.js';
import { type Cursor, nextCursor } from './cursor.js';
import { addProgress } from './progress.js';
import type { ParsedRunFilter } from './run-filter.js';
import { findChildCreators, runInProgress, runsOf } from './running.js';

/** Returns a page of runs: runs in progress first, then history. */
export async function listRuns(store: Store, filter: ParsedRunFilter): Promise<Page<RunInfo>> {
  const { status: statuses, limit, cursor: after, ...query } = filter;
  const { name, handler, node, during } = query;
  const wantsRunning =
    (statuses?.includes('running') ?? true) && query.until === undefined && query.aborted !== true;
  const names = name === undefined ? undefined : [name];
  const claimed =
    wantsRunning && after?.at !== 'record'
      ? await readClaimed(store, { names, handler, node, during, after, limit: limit + 1 })
      : [];
  const wanted = statuses ?? (query.aborted ? (['failed'] as const) : undefined);
  const status = wanted?.filter((it) => it !== 'running');
  const history = { ...query, status, after: after?.at === 'record' ? after : undefined };
  const isFull = status?.length === 0 || claimed.length > limit;
  const records = isFull ? [] : await readHistory(store, history, limit + 1);

  const running = stillRunning(claimed, records);
  const creators = await findChildCreators(store, running);
  // A claim without a run keeps its place, so that the cursor passes it.
  const runs = [
    ...running.map((task) => (creators.has(task) ? null : runInProgress(task))),
    ...records.map(runInfoOf),
  ];
  const cursors = [
    ...running.map(({ claimedAt, name }): Cursor => ({ at: 'claim', claimedAt, name })),
    ...records.map(({ finishedAt, id }): Cursor => ({ at: 'record', finishedAt, id })),
  ];
  const items = runs.slice(0, limit).filter((run) => run !== null);
  await addProgress(store, items);
  return { items, nextCursor: nextCursor(cursors, limit) };
}

/** Returns each task's latest runs. A task without runs maps to an empty list. */
export async function recentRuns(
  store: Store,
  names: readonly string[],
  perTask: number,
): Promise<Map<string, RunInfo[]>> {
  const byName = new Map(names.map((name) => [name, [] as RunInfo[]]));
  if (byName.size === 0) return byName;
  const claimed = await readClaimed(store, { names });
  const records = await readRecentHistory(store, [...byName.keys()], perTask);
  const running = await runsOf(store, stillRunning(claimed, records));
  for (const run of [...running, ...records.map(runInfoOf)]) {
    const runs = byName.get(run.name);
    if (runs && runs.length < perTask) runs.push(run);
  }
  return byName;
}

/** Drops the runs that ended between reading the claims and reading history, which are in both. */
function stillRunning(claimed: ClaimedTask[], records: readonly RunRecord[]): ClaimedTask[] {
  // The rows of one claim share a fencing token, so only the tick tells a task's children apart.
  const ended = new Set(records.map((it) => `${it.fence} ${it.scheduledAt} ${it.name}`));
  return claimed.filter((task) => {
    const tick = runInProgress(task)?.scheduledAt.getTime();
    return !ended.has(`${task.fence} ${tick} ${publicName(task)}`);
  });
}
