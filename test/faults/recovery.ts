// "Everything resumes by itself": each wait here that runs out is a violation.
import { realNow } from '../support/clock.js';
import type { Cluster, ClusterNode } from './cluster.js';
import { JOBS } from './workload.js';

/** The jobs that start often enough to be waited for after every fault. */
const BRIEF_JOBS = Object.keys(JOBS).filter((name) => name !== 'longer-than-lease');

/** Waits until each of the nodes has claimed, run and completed a task that no other can run. */
export async function awaitProgress(
  cluster: Cluster,
  nodes: readonly ClusterNode[],
  jobs?: 'with the jobs',
): Promise<void> {
  const since = realNow();
  await Promise.all(
    nodes.map(async (node) => {
      const handler = `only-on-${node.name}`;
      const name = await cluster.schedule('canary', { handler, work: { ms: 0 } });
      await cluster.waitFor(
        async () => cluster.lastStart(name) && (await cluster.stateOf(name)) === 'done',
        `${node.name} to run and complete ${name}`,
      );
    }),
  );
  for (const name of jobs ? BRIEF_JOBS : []) {
    await cluster.waitFor(() => (cluster.lastStart(name)?.at ?? 0) > since, `${name} to run again`);
  }
}

/** Waits until each node has stored a task and committed a transactional run, both through the app's pool. */
export async function awaitWrites(cluster: Cluster): Promise<void> {
  await Promise.all(
    cluster.nodes.map(async (node) => {
      const call = { handler: `transactional-on-${node.name}`, work: { ms: 0 } };
      const name = await cluster.schedule('canary', call, node.process);
      await cluster.waitFor(
        async () => (await cluster.stateOf(name)) === 'done',
        `${node.name} to commit ${name}`,
      );
    }),
  );
}

/** Waits for the tasks that a fault gave to one node, which no other could end if the next fault took it. */
export async function awaitCauses(cluster: Cluster): Promise<void> {
  await cluster.waitFor(async () => {
    const active: string[] = await cluster.operator.request('activeTasks');
    return !active.some((name) => name.startsWith('cause-'));
  }, 'the tasks of single nodes to end');
}

/** Waits until all that was due or running before `until` has ended. */
export async function awaitQuiet(cluster: Cluster, until: number, jobs: string[]): Promise<void> {
  const { operator } = cluster;
  for (const name of jobs) {
    const hasMovedOn = () => (cluster.lastStart(name)?.tick ?? 0) > until;
    await cluster.waitFor(hasMovedOn, `${name} to catch up`);
  }
  await cluster.waitFor(
    async () => (await operator.request('activeTasks')).length === 0,
    'the run-time tasks to end',
  );
  await cluster.waitFor(async () => {
    const running: { scheduledAt: string }[] = await operator.request('listRuns', 'running');
    return running.every(({ scheduledAt }) => Date.parse(scheduledAt) > until);
  }, 'the runs to end');
}
