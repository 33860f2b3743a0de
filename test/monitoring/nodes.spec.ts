import { readNodes, writeHeartbeat } from '../../lib/store/queries/nodes.js';
import type { ClusterNode } from '../../lib/task/nodes/cluster-node.js';
import { describeEachDatabase } from '../support/databases.js';
import { HOUR, manualCluster, MINUTE, START } from './manual-cluster.js';

const LEASE = 30_000;

describeEachDatabase('a node whose heartbeats end', (database) => {
  /** A cluster with one node that stays, and a way to send one heartbeat as another. */
  async function start() {
    const cluster = await manualCluster(database);
    const node = await cluster.node({ nodeId: 'stays' });
    const { store } = node['runtime'];
    const { seenAt: _, ...self } = node['cluster'].membership.own().self;
    // The id sorts last, so the node that stays does the maintenance.
    const beat = (label: string, details: Partial<ClusterNode> = {}) =>
      writeHeartbeat(store, { ...self, id: `z-${label}`, label, ...details }, LEASE);
    const states = async (includeDead?: boolean) =>
      (await node.service.listNodes({ includeDead })).map((it) => `${it.nodeId} ${it.state}`);
    return { cluster, node, store, beat, states };
  }

  it('is silent after one missed heartbeat, dead after its lease, and forgotten after an hour', async () => {
    const { cluster, node, store, beat, states } = await start();
    const health = async () => (await node.service.health()).cluster;
    await beat('dies');
    cluster.now = START + 11_500;
    expect(await states()).toEqual(['dies live', 'stays live']);
    expect(await health()).toMatchObject({ healthy: true, nodes: [], lostRuns: 0 });

    cluster.now += 1;
    expect(await states()).toEqual(['dies silent', 'stays live']);
    expect(await health()).toMatchObject({
      healthy: false,
      nodes: [{ nodeId: 'dies', state: 'silent', seenAt: new Date(START) }],
    });

    for (cluster.now of [START + LEASE, START + HOUR - 1]) {
      await node.refresh();
      expect(await states()).toEqual(['stays live']);
      expect(await states(true)).toEqual(['dies dead', 'stays live']);
      expect(await health()).toMatchObject({ healthy: false, nodes: [{ state: 'dead' }] });
      // After an outage every known node counts as live, but one that was found dead before does not.
      expect((await readNodes(store, true)).live.map(({ label }) => label)).toEqual(['stays']);
    }

    cluster.now = START + HOUR + 1;
    expect(await states(true)).toEqual(['stays live']);
    expect((await health()).healthy).toBe(true);
    await node.refresh();
    expect(await node.dataSource.query('SELECT id FROM scheduler_node')).toHaveLength(1);
  });

  it('is live again with its next heartbeat', async () => {
    const { cluster, node, beat, states } = await start();
    await beat('frozen');
    cluster.now += MINUTE;
    await node.refresh();
    await beat('frozen');
    expect(await states(true)).toEqual(['frozen live', 'stays live']);
  });

  it('is no fault after a shutdown, in a script, or where only `runDue` runs tasks', async () => {
    const { cluster, node, beat, states } = await start();
    await (await cluster.node({ nodeId: 'leaves' })).close();
    await beat('script', { isGuest: true });
    await beat('function', { callsRunDue: true, runsTasks: false });
    for (cluster.now of [START + LEASE - 1, START + LEASE]) {
      expect((await node.service.health()).cluster.healthy).toBe(true);
    }
    expect(await states(true)).toEqual(['stays live']);
  });

  it('is not listed by a bad filter', async () => {
    const { service } = (await start()).node;
    await expect(service.listNodes({ includeDead: 'yes' })).rejects.toThrow(/includeDead.*"yes"/);
    await expect(service.listNodes({ dead: true })).rejects.toThrow(/"dead"/);
  });
});
