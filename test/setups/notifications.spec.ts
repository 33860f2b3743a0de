// A transaction that has notified holds a lock on the whole server while it commits. Here commits wait
// for a standby that does not exist, as they would for a slow disk, if their transaction asks for that.
import type { DataSourceOptions, EntityManager } from 'typeorm';
import { connect } from '../support/databases.js';
import { describeOwnServers } from '../support/own-server.js';
import { waitFor } from '../support/wait.js';
import { dueNow, type NodeOptions, startNode } from '../engine/node.js';

const SLOW_COMMIT = 'SET LOCAL synchronous_commit = on';
const WAITING = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
const settings = { synchronous_standby_names: 'absent', synchronous_commit: 'local' };

describeOwnServers('notifications', ['postgres'], { settings }, (server) => {
  /** A node that polls only at its boot, and so runs only the tasks that it is told of. */
  async function startListener(database: DataSourceOptions) {
    const ran: string[] = [];
    const node = await startNode(database, {
      pollInterval: '1h',
      handlers: [{ name: 'work', policy: {}, run: (_, { name }) => ran.push(name) }],
    });
    const listening = `SELECT 1 FROM pg_stat_activity
      WHERE datname = current_database() AND state = 'idle' AND query LIKE 'LISTEN%'`;
    await waitFor(async () => (await node.dataSource.query(listening)).length > 0);
    return (name: string) => waitFor(() => ran.includes(name), `the run of ${name}`);
  }

  const startWriter = (database: DataSourceOptions, options: NodeOptions = { runTasks: false }) =>
    startNode(database, { pollInterval: '1h', ...options });

  it("let callers' transactions commit side by side, and follow each commit", async () => {
    const database = await server().create();
    const hasRun = await startListener(database);
    const { tasks, dataSource } = await startWriter(database);
    await tasks.schedule({ ...dueNow('moved'), when: { delay: '1d' } });
    const calls: ((manager: EntityManager) => Promise<unknown>)[] = [
      (manager) => tasks.schedule(dueNow('one'), { manager }),
      (manager) => tasks.scheduleMany([dueNow('two'), dueNow('three')], { manager }),
      (manager) => tasks.reschedule('moved', { delay: 0 }, { manager }),
    ];
    const commits = calls.map((call) =>
      dataSource.transaction(async (manager) => {
        await manager.query(SLOW_COMMIT);
        await manager.transaction(call);
      }),
    );
    try {
      const waiting = async () => (await dataSource.query(`SELECT 1 ${WAITING}`)).length;
      await waitFor(async () => (await waiting()) === calls.length, 'all commits at once', 10_000);
    } finally {
      let isOver = false;
      void Promise.allSettled(commits).then(() => (isOver = true));
      await waitFor(async () => {
        await dataSource.query(`SELECT pg_cancel_backend(pid) ${WAITING}`);
        return isOver;
      });
    }

    for (const name of ['one', 'two', 'three', 'moved']) await hasRun(name);
    expect(dataSource.subscribers).toEqual([]);
  });

  it('follow each kind of call, and a transactional run', async () => {
    const database = await server().create();
    const hasRun = await startListener(database);
    const { tasks, controls, dataSource } = await startWriter(database, {
      handlers: [
        {
          name: 'outer',
          policy: { transactional: true },
          run: () => tasks.schedule(dueNow('from a run')),
        },
      ],
    });
    const later = (name: string) => tasks.schedule({ ...dueNow(name), when: { delay: '1d' } });
    const calls: Record<string, (name: string) => Promise<unknown>> = {
      single: (name) => tasks.schedule(dueNow(name)),
      delayed: (name) => tasks.schedule({ ...dueNow(name), when: { delay: 50 } }),
      past: (name) => tasks.schedule({ ...dueNow(name), when: new Date(0) }),
      joined: (name) =>
        dataSource.transaction((manager) => tasks.schedule(dueNow(name), { manager })),
      replaced: (name) =>
        later(name).then(() => tasks.scheduleMany([dueNow(name), dueNow('other', 'unknown')])),
      requested: (name) => later(name).then(() => controls.runNow(name)),
      'from a run': () => tasks.schedule(dueNow('outer', 'outer')),
    };
    for (const [name, call] of Object.entries(calls)) {
      await call(name);
      await hasRun(name);
    }
  });

  it('are coalesced while one is on its way, and sent before the node has closed', async () => {
    const database = await server().create();
    const hasRun = await startListener(database);
    const writer = await startWriter(database);
    const other = await connect(database);
    // Another app's commit holds the lock that every notification needs.
    const blocker = other.transaction((manager) =>
      manager.query(`${SLOW_COMMIT}; CREATE TABLE written (); NOTIFY other`),
    );
    await waitFor(async () => (await other.query(`SELECT 1 ${WAITING}`)).length > 0);
    const blocked = () => other.query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'object'");
    try {
      const scheduling = (async () => {
        for (let n = 0; n < 20; n++) await writer.tasks.schedule(dueNow(`task ${n}`, 'unknown'));
        await writer.tasks.schedule(dueNow('last'));
      })();
      await waitFor(async () => (await writer.inspector.getTask('last')) !== null, 'calls', 10_000);
      await scheduling;
      await waitFor(async () => (await blocked()).length > 0);
      expect(await blocked()).toHaveLength(1);
    } finally {
      await Promise.all([writer.close(), other.query(`SELECT pg_cancel_backend(pid) ${WAITING}`)]);
      await blocker;
    }
    await hasRun('last');
  });

  it('are sent for a call between the stop and the close, as from a shutdown hook', async () => {
    const database = await server().create();
    const hasRun = await startListener(database);
    const writer = await startWriter(database);
    await writer.stop();
    await writer.tasks.schedule(dueNow('late'));
    await writer.close();
    await hasRun('late');
  });
});
