// A schedule that names no zone runs in its `homeZone`: that of a process which declared or registered it.
import { sameZone } from '../../time/zone.js';
import { rulesOf } from '../schedule/rules.js';
import type { Task } from '../task.js';
import { effectiveSchedule, needsZone } from '../timing.js';
import type { ClusterNode } from './cluster-node.js';

/** Whether the task's schedule runs in its `homeZone`, and that differs from `zone`. */
export function runsInOtherZone(task: Task, zone: string): boolean {
  const { schedule, override, homeZone } = task;
  if (homeZone === null || homeZone === zone || !needsZone(effectiveSchedule(task))) return false;
  const named = override?.timeZone ?? rulesOf(schedule).timeZone;
  return named === undefined && !sameZone(homeZone, zone);
}

/** Whether a node's process has this zone. A node of format 1 reports no zone, and may have any. */
export function hasZone(node: ClusterNode, zone: string | null): boolean {
  return node.zone === undefined || (zone !== null && sameZone(node.zone, zone));
}
