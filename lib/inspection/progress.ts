import { readProgress } from '../store/queries/progress.js';
import type { Store } from '../store/store.js';
import { progressInfoOf, type StoredProgress } from '../task/progress.js';
import type { RunInfo } from '../task/run-views.js';
import { lastActiveAt } from '../task/run/checkpoints.js';
import { isClaimed, publicName, type Task } from '../task/task.js';

type Lookup = (name: string, fence: number | null, tick?: number) => StoredProgress | undefined;

/** Fills in `progress` of the runs that are in progress. Sends no statement if there are none. */
export async function addProgress(store: Store, runs: readonly (RunInfo | null)[]): Promise<void> {
  const running = runs.filter((run): run is RunInfo => run?.status === 'running');
  const find = await readLookup(
    store,
    running.map(({ node }) => node),
  );
  for (const run of running) {
    const found = find(run.name, run.fencingToken, run.scheduledAt.getTime());
    if (found) run.progress = progressInfoOf(found);
  }
}

/** Returns a function that tells when the run of one of these rows last saved a checkpoint or made progress. */
export async function readActiveTimes(
  store: Store,
  tasks: readonly Task[],
): Promise<(task: Task) => number> {
  const find = await readLookup(
    store,
    tasks.filter(isClaimed).map(({ claimedBy }) => claimedBy),
  );
  return (task) => lastActiveAt(task, find(publicName(task), task.fence, task.tickAt ?? undefined));
}

async function readLookup(store: Store, nodes: readonly (string | null)[]): Promise<Lookup> {
  const labels = [...new Set(nodes.filter((node) => node !== null))];
  const stored = labels.length === 0 ? [] : await readProgress(store, labels);
  const byKey = new Map(stored.map((it) => [keyOf(it.name, it.fence, it.scheduledAt), it]));
  return (name, fence, tick) =>
    byKey.get(keyOf(name, fence)) ?? byKey.get(keyOf(name, fence, tick));
}

function keyOf(name: string, fence: number | null, scheduledAt?: number): string {
  return `${fence} ${scheduledAt} ${name}`;
}
