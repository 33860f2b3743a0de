// Faults that come from how a database is operated: a migration's lock, a failover, a new password.
import { setTimeout as sleep } from 'node:timers/promises';
import { realNow } from '../support/clock.js';
import type { Cluster } from './cluster.js';
import { awaitProgress, awaitWrites } from './recovery.js';
import type { LockMode } from './table-lock.js';
import { DAY, LEASE_MS } from './workload.js';

/** Long enough for each kind of statement to time out several times. */
const LOCK_MS = 3 * LEASE_MS;
const COUNT_INTERVAL_MS = 500;

/** Locks the tasks' table, and writes down how many connections the nodes have meanwhile. */
export function lockTable(cluster: Cluster, mode: LockMode): Promise<void> {
  return acrossDailyTick(cluster, async () => {
    const unlock = await cluster.target.lockTable(cluster.database, mode);
    try {
      for (const end = realNow() + LOCK_MS; realNow() < end;) {
        await sleep(COUNT_INTERVAL_MS);
        await countConnections(cluster);
      }
    } finally {
      await unlock();
    }
  });
}

/** The nodes' open connections become read-only, while new ones can write. */
export async function demotePrimary(cluster: Cluster): Promise<void> {
  const protocol = cluster.database.type === 'postgres' ? 'postgres' : 'mysql';
  const proxies = cluster.nodes.map(({ proxy }) => proxy!);
  await acrossDailyTick(cluster, async () => proxies.forEach((proxy) => proxy.demote(protocol)));
  // The nodes are back at work, and only now is the old primary shut down.
  for (const { name, proxy } of cluster.nodes) {
    for (const refused of proxy!.cutDemoted()) {
      // What the app itself sends on such a connection is the app's affair.
      const count = refused.filter((statement) => statement.includes('scheduler_')).length;
      cluster.journal.write({ type: 'refusals', node: name, count });
    }
  }
}

/** The server changes the nodes' password, and each app reopens its DataSource with the new one. */
export async function changePassword(cluster: Cluster, sessions: 'ended' | 'kept'): Promise<void> {
  const login = cluster.target.login!;
  const endSessions = async () => {
    await login.endSessions();
    // A pooler keeps its clients when its idle connections to the server end.
    if (cluster.target.pooler) for (const { proxy } of cluster.nodes) proxy!.cut();
  };
  await acrossDailyTick(cluster, async () => {
    await login.changePassword();
    if (sessions === 'ended') {
      await endSessions();
      // The apps have yet to hear of it, so the scheduler's new connections are refused.
      await sleep(LEASE_MS / 2);
    }
    let reopened = 0;
    const { password } = login.credentials;
    const requests = cluster.nodes.map(({ process }) =>
      process.request('takePassword', password).then(() => reopened++),
    );
    await Promise.all([
      ...requests,
      cluster.waitFor(() => reopened === requests.length, 'the apps to reopen their DataSources'),
    ]);
  });
  if (sessions === 'ended') return;
  // So far, connections from before the change may have done all the work.
  await endSessions();
  await awaitProgress(cluster, cluster.nodes);
}

/** A daily tick falls due just after `strike` has begun. It must run, and each node must get back to work. */
async function acrossDailyTick(cluster: Cluster, strike: () => Promise<void>): Promise<void> {
  const name = await cluster.schedule('daily', {
    handler: 'plain',
    work: { ms: 0 },
    fixedRate: DAY,
    tick: undefined,
    delay: LEASE_MS / 3,
  });
  await strike();
  await awaitProgress(cluster, cluster.nodes, 'with the jobs');
  await awaitWrites(cluster);
  await cluster.waitFor(() => cluster.lastStart(name), `the tick of ${name} to run`);
  await cluster.waitFor(
    async () => (await cluster.call({ verb: 'cancel', name })) !== 'unknown',
    `the operator to cancel ${name}`,
  );
}

async function countConnections({ target, nodes, journal }: Cluster): Promise<void> {
  if (!target.login) return;
  // A pooler's idle connections are its own, and remain from its busiest moment.
  const sessions = (await target.login.sessions()).filter(
    ({ isIdle }) => !(isIdle && target.pooler),
  );
  journal.write({ type: 'connections', count: sessions.length, nodes: nodes.length });
}
