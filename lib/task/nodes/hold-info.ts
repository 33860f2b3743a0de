// What holds mean for tasks and operators, given the live nodes.
import { heldUntil, type Hold } from '../hold.js';
import type { HoldInfo } from '../limits/views.js';
import type { Task } from '../task.js';
import { shownDueTime } from '../timing.js';
import { versionOfHold } from '../version.js';
import { type ClusterNode, holdTargetOf, knowsOnlyFormat1 } from './cluster-node.js';

/** Converts a hold to its public view. */
export function holdInfoOf(hold: Hold, nodes: readonly ClusterNode[]): HoldInfo {
  const { handler, limit, since, until, reason, by } = hold;
  const ignoring = nodes.filter((node) => node.runsTasks && knowsOnlyFormat1(node));
  return {
    version: versionOfHold(hold),
    handler,
    limit,
    since: new Date(since),
    until: until === null ? null : new Date(until),
    reason,
    by,
    ignoredBy: ignoring.map(({ label }) => label).sort(),
  };
}

/** Returns since when a task has been free to start: its due time, or the end of a hold. Infinity if it is not. */
export function startableSince(
  task: Task,
  holds: readonly Hold[],
  nodes: readonly ClusterNode[],
): number {
  const target = holdTargetOf(task, task.policy.limit, nodes);
  return Math.max(shownDueTime(task) ?? Infinity, heldUntil(holds, target));
}
