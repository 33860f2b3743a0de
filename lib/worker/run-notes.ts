import type { Runtime } from '../runtime/runtime.js';
import { readTasks, writeChanges } from '../store/queries/tasks.js';
import { retryWhileLocked } from '../support/backoff.js';
import type { RunNotes } from '../task/notes.js';
import { withNotes } from '../task/task.js';
import type { Claim } from './claim.js';

/** What writing a note needs from the node. */
export type NoteParts = Pick<Runtime, 'store' | 'reporter'>;

/**
 * Writes a note, for the reaper and for health, on the rows that these claims still hold. Gives up
 * after `patienceMs`, and never rejects.
 */
export async function noteOnRuns(
  { store, reporter }: NoteParts,
  claims: readonly Claim[],
  note: keyof RunNotes,
  patienceMs: number,
): Promise<void> {
  let unnoted = claims.map(({ task }) => task.name);
  await retryWhileLocked(patienceMs, async () => {
    if (claims.every(({ state }) => state !== 'held')) return [];
    try {
      const { tasks } = await readTasks(store, unnoted);
      const changes = claims.flatMap(({ task }) => {
        const before = tasks.get(task.name);
        if (before?.claim !== task.claim) return [];
        return { before, after: withNotes(before, { [note]: task.fence }) };
      });
      const applied = await writeChanges(store, changes);
      unnoted = changes.filter((_, index) => !applied[index]).map(({ before }) => before.name);
    } catch (error) {
      reporter.unexpected(error);
    }
    return unnoted;
  });
}
