import { DEFAULT_POLICY, type Policy } from '../policy.js';
import { isRecoverable } from '../run/retry.js';
import type { Task } from '../task.js';
import { canRun, type ClusterNode, hasWork, workPolicyOf } from './cluster-node.js';

/**
 * Returns all of the policy that applies to a task: its call's, over its handler's, over the defaults.
 * It goes by the heartbeats alone, so every node gets the same result. Undefined if no live node
 * reports the policy of the task's work.
 */
export function wholePolicyOf(task: Task, nodes: readonly ClusterNode[]): Policy | undefined {
  const ofWork = task.kind === 'declared' ? {} : findWorkPolicy(task, nodes);
  if (ofWork === undefined) return undefined;
  const policy = { ...DEFAULT_POLICY, ...ofWork, ...task.policy };
  return { ...policy, recover: isRecoverable(task, policy) };
}

/** Nodes differ during a deploy. Those that would run the task count first, and of them the newest. */
function findWorkPolicy(task: Task, nodes: readonly ClusterNode[]): Policy | undefined {
  const rankOf = (node: ClusterNode): number => (canRun(node, task) ? 2 : +hasWork(node, task));
  const [node] = nodes
    .filter((node) => node.workPolicies && (task.kind === 'function' || hasWork(node, task)))
    .sort((a, b) => rankOf(b) - rankOf(a) || b.startedAt - a.startedAt);
  return node && workPolicyOf(node, task);
}
