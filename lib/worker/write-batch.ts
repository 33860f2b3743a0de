import type { Completion } from '../runtime/publisher.js';
import { insertTasks, writeChanges } from '../store/queries/tasks.js';
import type { NewTask, Store } from '../store/store.js';
import { show } from '../support/show.js';
import type { RowChange } from '../task/row-change.js';
import type { Task } from '../task/task.js';

/**
 * The writes of several completions, to rows that this transaction has locked. Two completions may
 * write one row, as the children of one parent do, so each reads what the earlier ones have written.
 */
export class WriteBatch {
  private readonly changes = new Map<string, RowChange>();
  private readonly inserts: NewTask[] = [];

  constructor(private readonly rows: ReadonlyMap<string, Task>) {}

  /** A row as it is after the writes so far. */
  read(name: string): Task | undefined {
    const change = this.changes.get(name);
    return change ? (change.after ?? undefined) : this.rows.get(name);
  }

  add(completion: Completion): Completion {
    for (const write of completion.writes) {
      if (write.before === null) {
        this.inserts.push({ task: write.after });
        continue;
      }
      const { before = write.before, records = [] } = this.changes.get(write.before.name) ?? {};
      const merged = { before, after: write.after, records: records.concat(write.records ?? []) };
      this.changes.set(before.name, merged);
    }
    return completion;
  }

  async send(store: Store): Promise<void> {
    // A child's payload is copied from its parent's row, which one of the changes may delete.
    await insertTasks(store, this.inserts);
    const changes = [...this.changes.values()];
    const missed = changes[(await writeChanges(store, changes)).indexOf(false)];
    if (missed) throw new Error(`Task ${show(missed.before.name)} was changed while it was locked`);
  }
}
