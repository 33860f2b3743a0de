import { readProgress } from '../store/queries/progress.js';
import type { Store } from '../store/store.js';
import { progressInfoOf } from '../task/progress.js';
import type { RunInfo } from '../task/run-views.js';

/** Fills in `progress` of the runs that are in progress. Sends no statement if there are none. */
export async function addProgress(store: Store, runs: readonly (RunInfo | null)[]): Promise<void> {
  const running = runs.filter((run): run is RunInfo => run?.status === 'running');
  const nodes = [...new Set(running.flatMap(({ node }) => node ?? []))];
  if (nodes.length === 0) return;
  const stored = new Map(
    (await readProgress(store, nodes)).map((it) => [keyOf(it.name, it.fence, it.scheduledAt), it]),
  );
  for (const run of running) {
    const { name, fencingToken, scheduledAt } = run;
    const found =
      stored.get(keyOf(name, fencingToken)) ??
      stored.get(keyOf(name, fencingToken, scheduledAt.getTime()));
    if (found) run.progress = progressInfoOf(found);
  }
}

function keyOf(name: string, fence: number | null, scheduledAt?: number): string {
  return `${fence} ${scheduledAt} ${name}`;
}
