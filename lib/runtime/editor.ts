import { announce, lockChildren, readTasks, writeChanges } from '../store/queries/tasks.js';
import { inTransaction, type Store } from '../store/store.js';
import type { ChangeContext } from '../task/edit/change.js';
import { followParent, reachesChildren, skippedWith } from '../task/edit/children.js';
import { recordOfSkipped } from '../task/run-record.js';
import type { SkippedTicks, Task } from '../task/task.js';
import type { EngineContext } from './context.js';
import { type Conclusion, keptOf, publish } from '../worker/conclusion.js';

/** Some rows, locked for a change. */
export interface Edit {
  /** The transaction. */
  readonly store: Store;
  readonly tasks: ReadonlyMap<string, Task>;
  readonly now: number;
  /** What a pure change needs to know about a task. */
  about(task: Task): ChangeContext;
  /** Writes a row when the edit ends; null removes it. */
  put(before: Task, after: Task | null): void;
}

type Add = (before: Task, after: Task | null, skipped?: readonly SkippedTicks[]) => void;

/** Locks rows by name, lets `decide` change them, and commits. `skip` leaves out rows that others have locked. */
export async function editTasks<T>(
  context: EngineContext,
  outer: Store,
  names: readonly string[],
  decide: (edit: Edit) => T | Promise<T>,
  lock: 'wait' | 'skip' = 'wait',
): Promise<T> {
  const { result, written } = await inTransaction(outer, async (store) => {
    const { tasks, now = context.clock.latest() } = await readTasks(store, names, lock);
    const changes: Conclusion[] = [];
    const add: Add = (before, after, skipped = after?.skipped ?? []) => {
      if (after === before) return;
      const allRecords = skipped.map((ticks) =>
        recordOfSkipped(before, ticks, now, context.settings.nodeId),
      );
      const records = keptOf(context, allRecords);
      changes.push({ before, after, records, allRecords, previousFailures: before.failures });
    };
    const about: Edit['about'] = (task) => ({ now, policy: context.catalog.policyOf(task) });
    const decided = await decide({
      store,
      tasks,
      now,
      about,
      put: add,
    });
    await changeChildren(store, [...changes], about, add);
    if ((await writeChanges(store, changes)).includes(false)) {
      throw new Error(
        'A task was changed by two calls at once inside one transaction; await each call',
      );
    }
    const rows = changes.flatMap(({ after }) => after ?? []);
    await announce(store, rows, now);
    return { result: decided, written: changes };
  });
  if (!outer.connection.inTransaction) for (const change of written) publish(context, change);
  return result;
}

/** Passes changes on to the rows that run the tasks' ticks. */
async function changeChildren(
  store: Store,
  changes: readonly Conclusion[],
  about: Edit['about'],
  add: Add,
): Promise<void> {
  for (const { before, after } of changes) {
    if (after === null || !reachesChildren(before, after)) continue;
    for (const child of await lockChildren(store, after.name)) {
      const next = followParent(child, before, after, about(child));
      add(child, next, next === null ? skippedWith(child) : []);
    }
  }
}
