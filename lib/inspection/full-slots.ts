import { type ClusterNode, workPolicyOf } from '../task/nodes/cluster-node.js';
import { type ClaimedTask, isClaimed, type Task } from '../task/task.js';
import { ignoresTimeout } from '../task/timing.js';

/** A node's `concurrency`, or one of its pools, with the runs that occupy all of its slots. */
export interface FullSlots {
  readonly node: string;
  readonly pool: string | undefined;
  readonly runs: readonly ClaimedTask[];
}

/** Finds the nodes and pools in which every slot is held by a run that began at `since` or earlier. */
export function findFullSlots(
  tasks: readonly Task[],
  nodes: readonly ClusterNode[],
  since: number,
): FullSlots[] {
  const longRuns = [...new Map(tasks.map((task) => [task.name, task])).values()]
    .filter(isClaimed)
    .filter((task) => task.claimedAt <= since && !ignoresTimeout(task));
  const labels = new Set(longRuns.map(({ claimedBy }) => claimedBy));
  return [...labels].flatMap((label) => {
    // A row names its node by the `nodeId` alone, which several processes may share.
    const sameLabel = nodes.filter((node) => node.label === label);
    const [node] = sameLabel;
    if (node === undefined) return [];
    return [undefined, ...Object.keys(node.pools)].flatMap((pool) => {
      const size = sameLabel.reduce(
        (sum, { concurrency, pools }) =>
          sum + (pool === undefined ? concurrency : (pools[pool] ?? 0)),
        0,
      );
      const runs = longRuns.filter(
        (task) => task.claimedBy === label && takesSlot(task, node, pool),
      );
      return runs.length >= size ? { node: node.label, pool, runs } : [];
    });
  });
}

/** A declared job takes a slot only if it names a pool. */
function takesSlot(task: Task, node: ClusterNode, pool: string | undefined): boolean {
  if (task.kind === 'declared') return pool !== undefined && task.policy.pool === pool;
  return (task.policy.pool ?? workPolicyOf(node, task).pool) === pool;
}
