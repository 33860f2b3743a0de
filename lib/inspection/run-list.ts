import { readHistory, readRecentHistory } from '../store/reports/history.js';
import { readClaimed } from '../store/reports/running.js';
import type { Store } from '../store/store.js';
import { runInfoOf } from '../task/run/run-info.js';
import type { RunRecord } from '../task/run-record.js';
import { type ClaimedTask, publicName } from '../task/task.js';
import type { Page, RunInfo } from '../task/views.js';
import { encodeCursor, type Place } from './cursor.js';
import type { ParsedRunFilter } from './filters.js';
import { runInProgress } from './task-info.js';

/** A page of runs: those in progress, then history. */
export async function listRuns(store: Store, filter: ParsedRunFilter): Promise<Page<RunInfo>> {
  const { name, status, since, until, limit, cursor: after } = filter;
  const wantsRunning =
    (status ?? 'running') === 'running' && until === undefined && after?.at !== 'record';
  const names = name === undefined ? undefined : [name];
  const claimed = wantsRunning ? await readClaimed(store, { names, after, limit: limit + 1 }) : [];
  const records =
    status === 'running' || claimed.length > limit
      ? []
      : await readHistory(
          store,
          { name, status, since, until, after: after?.at === 'record' ? after : undefined },
          limit + 1,
        );

  const entries: { run: RunInfo | null; place: Place }[] = [
    ...stillRunning(claimed, records).map((task) => ({
      run: runInProgress(task),
      place: { at: 'claim' as const, claimedAt: task.claimedAt, name: task.name },
    })),
    ...records.map((record) => ({
      run: runInfoOf(record),
      place: { at: 'record' as const, finishedAt: record.finishedAt, id: record.id },
    })),
  ];
  const last = entries.length > limit ? entries[limit - 1] : undefined;
  return {
    items: entries.slice(0, limit).flatMap(({ run }) => run ?? []),
    nextCursor: last ? encodeCursor(last.place) : null,
  };
}

/** The first runs of each task, in the order of `listRuns`. Every name is a key. */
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

/** A run that ended between the two reads is in both. */
function stillRunning(claimed: ClaimedTask[], records: readonly RunRecord[]): ClaimedTask[] {
  const ended = new Set(records.map(({ fence, name }) => `${fence} ${name}`));
  return claimed.filter((task) => !ended.has(`${task.fence} ${publicName(task)}`));
}
