// A cron that names no zone runs in its `homeZone`: that of a process which declared or registered it.
import { sameZone } from '../../time/zone.js';
import type { Task } from '../task.js';
import { effectiveSchedule } from '../timing.js';
import type { ClusterNode } from './cluster-node.js';

/** Whether the task's cron runs in its `homeZone`, and that differs from `zone`. */
export function runsInOtherZone(task: Task, zone: string): boolean {
  const { schedule, override, homeZone } = task;
  if (homeZone === null || homeZone === zone || effectiveSchedule(task).type !== 'cron')
    return false;
  const named = override?.timeZone ?? (schedule.type === 'cron' ? schedule.timeZone : undefined);
  return named === undefined && !sameZone(homeZone, zone);
}

/** Whether a node's process has this zone. A node of format 1 reports no zone, and may have any. */
export function hasZone(node: ClusterNode, zone: string | null): boolean {
  return node.zone === undefined || (zone !== null && sameZone(node.zone, zone));
}
