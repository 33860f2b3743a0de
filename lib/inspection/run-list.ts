import { readHistory, readRecentHistory } from '../store/reports/history.js';
import { readClaimed } from '../store/reports/running.js';
import type { Store } from '../store/store.js';
import { runInfoOf } from '../task/run/run-info.js';
import type { RunRecord } from '../task/run-record.js';
import { type ClaimedTask, publicName } from '../task/task.js';
import type { Page } from '../task/page.js';
import type { RunInfo } from '../task/run-views.js';
import { type Cursor, nextCursor } from './cursor.js';
import type { ParsedRunFilter } from './run-filter.js';
import { runInProgress } from './task-info.js';

/** Returns a page of runs: runs in progress first, then history. */
export async function listRuns(store: Store, filter: ParsedRunFilter): Promise<Page<RunInfo>> {
  const { name, status, since, until, limit, cursor: after } = filter;
  const wantsRunning =
    (status ?? 'running') === 'running' && until === undefined && after?.at !== 'record';
  const names = name === undefined ? undefined : [name];
  const claimed = wantsRunning ? await readClaimed(store, { names, after, limit: limit + 1 }) : [];
  const query = { name, since, until, after: after?.at === 'record' ? after : undefined };
  const isFull = status === 'running' || claimed.length > limit;
  const records = isFull ? [] : await readHistory(store, { ...query, status }, limit + 1);

  const running = stillRunning(claimed, records);
  const runs = [...running.map(runInProgress), ...records.map(runInfoOf)];
  const cursors = [
    ...running.map(({ claimedAt, name }): Cursor => ({ at: 'claim', claimedAt, name })),
    ...records.map(({ finishedAt, id }): Cursor => ({ at: 'record', finishedAt, id })),
  ];
  const items = runs.slice(0, limit).filter((run) => run !== null);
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
  const running = stillRunning(claimed, records).flatMap((task) => runInProgress(task) ?? []);
  for (const run of [...running, ...records.map(runInfoOf)]) {
    const runs = byName.get(run.name);
    if (runs && runs.length < perTask) runs.push(run);
  }
  return byName;
}

/** Drops the runs that ended between reading the claims and reading history, which are in both. */
function stillRunning(claimed: ClaimedTask[], records: readonly RunRecord[]): ClaimedTask[] {
  const ended = new Set(records.map(({ fence, name }) => `${fence} ${name}`));
  return claimed.filter((task) => !ended.has(`${task.fence} ${publicName(task)}`));
}
