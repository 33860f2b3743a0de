import {
  type FoundTasks,
  lockChildren,
  lockToReplace,
  readTasks,
  writeChanges,
} from '../store/queries/tasks.js';
import { inTransaction, type Store } from '../store/store.js';
import type { ChangeContext } from '../task/edit/change.js';
import { followParent, reachesChildren, skippedWith } from '../task/edit/children.js';
import type { RowChange } from '../task/row-change.js';
import { recordOfSkipped } from '../task/run-record.js';
import type { SkippedTicks, Task } from '../task/task.js';
import type { Runtime } from './runtime.js';

/** Some rows that are locked for a change, without their payloads. */
export interface Edit {
  /** The transaction that holds the locks. */
  readonly store: Store;
  readonly tasks: ReadonlyMap<string, Task>;
  readonly now: number;
  /** What the pure functions of `task/edit` need to know about a task. */
  contextOf(task: Task): ChangeContext;
  /** Writes a row when the edit ends. Null deletes the row. `skipped` are ticks to record as such. */
  write(before: Task, after: Task | null, skipped?: readonly SkippedTicks[]): void;
}

/** Changes tasks for any reason other than a run: a user's call, a deploy, or the schedule table. */
export class Editor {
  constructor(
    private readonly parts: Pick<
      Runtime,
      'settings' | 'clock' | 'catalog' | 'publisher' | 'notifier'
    >,
  ) {}

  /** Locks rows by name, lets `decide` change them, and commits. `skip` leaves out rows that others have locked. */
  edit<T>(
    outer: Store,
    names: readonly string[],
    decide: (edit: Edit) => T | Promise<T>,
    lock: 'wait' | 'skip' = 'wait',
  ): Promise<T> {
    return this.perform(outer, (store) => readTasks(store, names, lock), decide);
  }

  /** Like `edit`, for rows that are to get new payloads. A row shows whether it has its payload already. */
  replace<T>(
    outer: Store,
    payloads: ReadonlyMap<string, string | null>,
    decide: (edit: Edit) => T | Promise<T>,
  ): Promise<T> {
    return this.perform(outer, (store) => lockToReplace(store, payloads), decide);
  }

  private async perform<T>(
    outer: Store,
    lock: (store: Store) => Promise<FoundTasks>,
    decide: (edit: Edit) => T | Promise<T>,
  ): Promise<T> {
    const { settings, clock, catalog, publisher, notifier } = this.parts;
    const { result, changes } = await inTransaction(outer, async (store) => {
      const { tasks, now = clock.latest() } = await lock(store);
      const changes: RowChange[] = [];
      const edit: Edit = {
        store,
        tasks,
        now,
        contextOf: (task) => ({ now, policy: catalog.policyOf(task) }),
        write: (before, after, skipped = after?.skipped ?? []) => {
          if (after === before) return;
          const records = skipped.map((it) => recordOfSkipped(before, it, now, settings.nodeId));
          changes.push({ before, after, records });
        },
      };
      const result = await decide(edit);
      await changeChildren(edit, [...changes]);
      if ((await writeChanges(store, changes)).includes(false)) {
        throw new Error(
          'A task was changed by two calls at once inside one transaction; await each call',
        );
      }
      const rows = changes.flatMap(({ after }) => after ?? []);
      await notifier.announce(store, rows);
      return { result, changes };
    });
    // A caller's transaction may still roll back, so its changes are left for the next poll to find.
    if (!outer.connection.inTransaction) {
      for (const change of changes) publisher.publish({ writes: [change] });
    }
    return result;
  }
}

/** Passes a pause, or the end of a schedule, on to the rows that run the task's ticks. */
async function changeChildren(edit: Edit, changes: readonly RowChange[]): Promise<void> {
  for (const { before, after } of changes) {
    if (after === null || !reachesChildren(before, after)) continue;
    for (const child of await lockChildren(edit.store, after.name)) {
      const next = followParent(child, before, after, edit.contextOf(child));
      edit.write(child, next, next === null ? skippedWith(child) : []);
    }
  }
}
