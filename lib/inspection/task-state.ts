import { canRun, type ClusterNode, hasWork, isOn } from '../task/nodes/cluster-node.js';
import { dependenciesOf } from '../task/edit/dependencies.js';
import { isClaimed, type Task } from '../task/task.js';
import type { TaskState } from '../task/views.js';

/** Returns a row's state, given the live nodes. `store/reports/task-page.ts` must agree with it. */
export function stateOf(task: Task, nodes: readonly ClusterNode[]): TaskState {
  if (task.ended === 'done' || task.ended === 'failed') return task.ended;
  if (isClaimed(task)) return 'running';
  if (task.override?.paused) return 'paused';
  const isDeclared = task.kind === 'declared';
  if (isDeclared && !nodes.some((node) => hasWork(node, task))) return 'orphaned';
  if (task.dueAt === null && dependenciesOf(task).length === 0) return 'off';
  if (!nodes.some((node) => canRun(node, task))) {
    return isDeclared && isStoppedEverywhere(task, nodes) ? 'off' : 'orphaned';
  }
  return task.dueAt === null ? 'waiting' : 'scheduled';
}

/** Whether a row is due or waits for its time. Undefined if it does neither. */
export function isDue(task: Task, nodes: readonly ClusterNode[], now: number): boolean | undefined {
  // A job that every node has stopped keeps its due time, but will not run.
  return task.dueAt === null || stateOf(task, nodes) === 'off' ? undefined : task.dueAt <= now;
}

/** Nodes that run no tasks count only if no other node declares the job. */
function isStoppedEverywhere(task: Task, nodes: readonly ClusterNode[]): boolean {
  const declaring = nodes.filter((node) => hasWork(node, task));
  const running = declaring.filter((node) => node.runsTasks);
  return (running.length > 0 ? running : declaring).every((node) => !isOn(node, task));
}
