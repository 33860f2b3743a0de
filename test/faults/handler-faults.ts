// Faults that come from what a handler does: it kills its node, computes, or outlasts a shutdown.
import { realNow } from '../support/clock.js';
import type { Cluster, ClusterNode } from './cluster.js';
import { LEASE_MS, OWN_SLOTS, type Work } from './workload.js';

const KILLER_NEIGHBOURS = 7;

/** A task kills each node that runs it, while healthy ones run beside it. Dead nodes are replaced. */
export async function runKiller(cluster: Cluster): Promise<void> {
  const neighbours = Array<Work>(KILLER_NEIGHBOURS).fill({ ms: 300 });
  const names = await cluster.scheduleTogether('batch', [
    { ms: 100, role: 'killer' },
    ...neighbours,
  ]);
  await cluster.waitFor(async () => {
    const isOver = await haveEnded(cluster, names);
    for (const node of cluster.killedNodes()) {
      cluster.dismiss(node);
      await cluster.addNode();
    }
    return isOver && cluster.killedNodes().length === 0;
  }, `${names[0]} and its neighbours to end`);
}

/** Tasks await a query and then compute: each for a small part of the lease, and together past it. */
export async function computeTogether(cluster: Cluster): Promise<void> {
  const since = realNow();
  const works = Array<Work>(OWN_SLOTS).fill({
    ms: (1.3 * LEASE_MS) / OWN_SLOTS,
    role: 'computing',
  });
  const hasBlockedPastTheLease = () =>
    cluster.journal
      .read()
      .some(
        (entry) =>
          entry.type === 'stall' && entry.node && entry.at - Math.max(entry.from, since) > LEASE_MS,
      );
  // Nodes that claim at one moment may share the tasks out, and then none is blocked for long.
  await cluster.waitFor(async () => {
    const names = await cluster.scheduleTogether('batch', works);
    await cluster.waitFor(() => haveEnded(cluster, names), 'the computing tasks to end');
    return hasBlockedPastTheLease();
  }, 'computing tasks to block a node past its lease');
}

/** Two deploys replace the nodes of long runs, which throw, return or go on when their signal aborts. */
export async function deployDuringLongRuns(cluster: Cluster): Promise<void> {
  const long: Work = { ms: 0, role: 'long' };
  const [throws, ignores] = await cluster.scheduleTogether('batch', [
    long,
    { ...long, stubborn: true },
  ]);
  // On SQLite, a long transaction would stop every other node.
  const handler = cluster.target.server ? 'transactional' : 'batch';
  const [returns] = await cluster.scheduleTogether(handler, [{ ...long, returnsOnAbort: true }]);
  const names = [throws!, ignores!, returns!];
  // The run that ignores its signal waits out its lease during the second deploy.
  await replaceHolders(cluster, [throws!, ignores!]);
  await replaceHolders(cluster, [throws!, returns!]);
  await Promise.all(cluster.nodes.map(({ process }) => process.request('finishLongRuns', names)));
  await cluster.waitFor(() => haveEnded(cluster, names), 'the long runs to end');
}

async function replaceHolders(cluster: Cluster, names: readonly string[]): Promise<void> {
  const holders = await Promise.all(
    names.map((name) =>
      cluster.waitFor(() => cluster.holderOf(name), `${name} to run on a live node`),
    ),
  );
  await Promise.all(
    [...new Set(holders)].flatMap((node) => [handOver(cluster, node), cluster.addNode()]),
  );
}

/** Shuts a node down, and writes down how it has left the long runs that it held. */
async function handOver(cluster: Cluster, node: ClusterNode): Promise<void> {
  await cluster.terminate(node);
  for (const entry of cluster.journal.read().slice()) {
    if (entry.type !== 'start' || entry.role !== 'long' || entry.node !== node.name) continue;
    const { name } = entry;
    const { running, nextRunAt } = await cluster.operator.request('getTask', name);
    const row = running ? { heldBy: running.node } : { dueAt: Date.parse(nextRunAt) };
    cluster.journal.write({ type: 'handover', name, node: node.name, ...row });
  }
}

/** Whether the tasks are done or have failed for good. Which of the two is right, the checker says. */
async function haveEnded(cluster: Cluster, names: readonly string[]): Promise<boolean> {
  for (const name of names) {
    const state = await cluster.stateOf(name);
    if (state !== 'done' && state !== 'failed') return false;
  }
  return true;
}
