import type { Edit, Editor } from '../runtime/editor.js';
import { batches } from '../store/batches.js';
import { readTasks } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { rehome } from '../task/edit/change.js';
import type { ClusterNode } from '../task/nodes/cluster-node.js';
import { hasZone, runsInOtherZone } from '../task/nodes/zones.js';
import type { Task } from '../task/task.js';
import { processZone } from '../time/zone.js';

/** The run-time tasks that this process has registered, and whose cron runs in another process's zone. */
export class HomeZones {
  private readonly namesByZone = new Map<string | null, Set<string>>();

  get isEmpty(): boolean {
    return this.namesByZone.size === 0;
  }

  /** Remembers a task that this process has just registered, if its zone differs. Returns whether it does. */
  watch(task: Task): boolean {
    if (task.schedule.type === 'once' || !runsInOtherZone(task, processZone())) return false;
    const names = this.namesByZone.get(task.homeZone) ?? new Set();
    this.namesByZone.set(task.homeZone, names.add(task.name));
    return true;
  }

  /** Moves to this process's zone the tasks whose present zone no other live node has. */
  async takeOver(editor: Editor, store: Store, others: readonly ClusterNode[]): Promise<void> {
    const own = processZone();
    for (const [zone, names] of this.namesByZone) {
      if (others.some((node) => hasZone(node, zone))) continue;
      for (const batch of batches([...names], store.dialect.batchSize)) {
        const move = async (edit: Edit): Promise<Map<string, Task>> => {
          for (const task of edit.tasks.values()) {
            if (task.kind === 'declared' || task.ended !== null) continue;
            if (task.homeZone !== zone || !runsInOtherZone(task, own)) continue;
            edit.write(task, rehome(task, own, edit.contextOf(task)));
          }
          const skipped = batch.filter((name) => !edit.tasks.has(name));
          return (await readTasks(edit.store, skipped)).tasks;
        };
        const locked = await editor.edit(store, batch, move, 'skip');
        for (const name of batch) if (!locked.has(name)) names.delete(name);
      }
      if (names.size === 0) this.namesByZone.delete(zone);
    }
  }
}
