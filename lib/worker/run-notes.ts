import type { EngineContext } from '../runtime/context.js';
import { readTasks, writeChanges } from '../store/queries/tasks.js';
import { retryWhileLocked } from '../support/backoff.js';
import type { RunNotes } from '../task/notes.js';
import { withNotes } from '../task/task.js';
import type { Claim } from './claim.js';

/** Writes a note on the rows that these claims still hold. Gives up after `patienceMs`, and never rejects. */
export async function noteOnRuns(
  { store, reporter }: EngineContext,
  claims: readonly Claim[],
  note: keyof RunNotes,
  patienceMs: number,
): Promise<void> {
  const write = async (names: readonly string[]): Promise<string[]> => {
    const { tasks } = await readTasks(store, names);
    const changes = claims.flatMap(({ task }) => {
      const before = tasks.get(task.name);
      if (before?.claim !== task.claim) return [];
      return { before, after: withNotes(before, { [note]: task.fence }) };
    });
    const made = await writeChanges(store, changes);
    return changes.filter((_, index) => !made[index]).map(({ before }) => before.name);
  };
  let names = claims.map(({ task }) => task.name);
  await retryWhileLocked(patienceMs, async () => {
    if (claims.every((claim) => claim.isGone)) return [];
    names = await write(names).catch((error: unknown) => {
      reporter.unexpected(error);
      return names;
    });
    return names;
  });
}
