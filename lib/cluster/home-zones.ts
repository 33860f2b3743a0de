import type { EngineContext } from '../runtime/context.js';
import { editTasks } from '../runtime/editor.js';
import { batches } from '../store/batches.js';
import { readTasks } from '../store/queries/tasks.js';
import { rehome } from '../task/edit/change.js';
import type { ClusterNode } from '../task/nodes/cluster-node.js';
import { hasZone, runsInOtherZone } from '../task/nodes/zones.js';
import type { Task } from '../task/task.js';
import { processZone } from '../time/zone.js';

/** The run-time tasks that this process has registered, and that run in the zone of another process. */
export class HomeZones {
  private readonly namesByZone = new Map<string | null, Set<string>>();

  get isEmpty(): boolean {
    return this.namesByZone.size === 0;
  }

  /** Takes note of a row that this process has just registered, and tells whether its zone differs. */
  watch(task: Task): boolean {
    if (task.schedule.type === 'once' || !runsInOtherZone(task, processZone())) return false;
    const names = this.namesByZone.get(task.homeZone) ?? new Set();
    this.namesByZone.set(task.homeZone, names.add(task.name));
    return true;
  }

  /** Moves those tasks to this process's zone whose own zone none of the other live nodes has. */
  async giveWay(context: EngineContext, others: readonly ClusterNode[]): Promise<void> {
    const { store } = context;
    const own = processZone();
    for (const [zone, names] of this.namesByZone) {
      if (others.some((node) => hasZone(node, zone))) continue;
      for (const batch of batches([...names], store.dialect.batchSize)) {
        const locked = await editTasks(
          context,
          store,
          batch,
          async (edit) => {
            for (const task of edit.tasks.values()) {
              if (task.kind === 'declared' || task.ended !== null) continue;
              if (task.homeZone !== zone || !runsInOtherZone(task, own)) continue;
              edit.put(task, rehome(task, own, edit.about(task)));
            }
            const skipped = batch.filter((name) => !edit.tasks.has(name));
            return (await readTasks(edit.store, skipped)).tasks;
          },
          'skip',
        );
        for (const name of batch) if (!locked.has(name)) names.delete(name);
      }
      if (names.size === 0) this.namesByZone.delete(zone);
    }
  }
}
