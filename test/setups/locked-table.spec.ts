import { LockStoreError } from 'nestjs-distributed-schedule';
import { dueNow, history, recorded, startNode } from '../engine/node.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { describeOwnServers } from '../support/own-server.js';
import { startProcess } from '../support/processes.js';
import { throughProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';
import { bootBilling, holdPool } from './billing-app.js';
import { startHeldRuns } from './held-runs.js';
import { lockTable, waitingStatements } from './table-locks.js';

const SERVERS = ['postgres', 'mariadb', 'mysql'] as const;
const PRIVATE_CONNECTIONS = 7;

describeEachDatabase(
  'a locked table',
  (database) => {
    it("takes a bounded number of connections and none of the app's, and work resumes", async () => {
      const options = await database.create();
      const { dataSource, scheduler, work } = await bootBilling(options, { lease: '3s' });
      const operator = await connect(options);
      const unlock = await lockTable(operator, 'scheduler_task', 'all');
      const probes: Promise<unknown>[] = [];
      const seen = new Set<string>();
      await waitFor(async () => {
        probes.push(scheduler.health());
        for (const id of await waitingStatements(operator)) seen.add(id);
        return seen.size > PRIVATE_CONNECTIONS + 2;
      }, 'more statements to have waited than the pool has connections');
      await (
        await holdPool(dataSource)
      )();
      await waitFor(async () => (await waitingStatements(operator)).length <= PRIVATE_CONNECTIONS);
      expect(await probes[0]).toMatchObject({ node: { databaseReachable: false } });

      await unlock();
      await Promise.all(probes);
      await work();
      await waitFor(async () => (await scheduler.health()).node.healthy);
    });

    it("leaves the app a connection while the app's own calls wait for it", async () => {
      const options = await database.create();
      const { dataSource, tasks } = await bootBilling(options, { runTasks: false });
      const operator = await connect(options);
      const unlock = await lockTable(operator, 'scheduler_task', 'writes');
      const calls = Array.from({ length: 20 }, (_, n) =>
        tasks.scheduleOnce(`task-${n}`, { delay: '1h' }, { handler: 'remind' }),
      );
      await waitFor(async () => (await waitingStatements(operator, 'INSERT')).length >= 9);
      expect(await dataSource.query('SELECT 1')).toHaveLength(1);
      await unlock();
      expect(new Set(await Promise.all(calls))).toEqual(new Set(['created']));
    });

    it.each([4, 8])(
      'leaves the app a connection while calls and %d transactional runs wait for it',
      async (runs) => {
        const options = await database.create();
        const { node, begun, finish } = await startHeldRuns(options, runs);
        const operator = await connect(options);
        const unlock = await lockTable(operator, 'scheduler_task', 'writes');
        const calls = Array.from({ length: 20 }, (_, n) =>
          node.tasks.schedule(dueNow(`call-${n}`)),
        );
        const waitingCalls = 9 - runs;
        await waitFor(
          async () => (await waitingStatements(operator, 'INSERT')).length >= waitingCalls,
        );
        finish();
        await waitFor(
          async () => (await waitingStatements(operator)).length >= runs + waitingCalls,
        );

        expect(await node.dataSource.query('SELECT 1')).toHaveLength(1);
        await unlock();
        expect(new Set(await Promise.all(calls))).toEqual(new Set(['created']));
        await waitFor(async () => (await history(node)).length === runs + calls.length);
        expect(new Set(begun).size).toBe(begun.length);
      },
    );

    it('of locks keeps no statement that has timed out', async () => {
      const options = await database.create();
      const { locks, work } = await bootBilling(options, { locks: { storeTimeout: 500 } });
      await work();
      const operator = await connect(options);
      const unlock = await lockTable(operator, 'scheduler_lock', 'writes');
      const call = locks.withLock('report', () => {}).catch((error) => error);
      const [first] = await waitFor(async () => {
        const waiting = await waitingStatements(operator, 'INSERT');
        return waiting.length > 0 && waiting;
      });
      expect(await call).toBeInstanceOf(LockStoreError);
      await waitFor(async () => !(await waitingStatements(operator)).includes(first));
      await unlock();
      await work();
    });

    it('is not needed for health to answer while the pool of the app is busy', async () => {
      const { dataSource, scheduler } = await bootBilling(await database.create());
      const release = await holdPool(dataSource);
      const health = await scheduler.health();
      await release();
      expect(health).toMatchObject({ node: { healthy: true }, tasks: { healthy: true } });
    });
  },
  [...SERVERS],
);

describeOwnServers('a claim that waits for a SHARE lock', ['postgres'], {}, (server) => {
  /** A node whose claim of a task that is not repeated after a loss waits for the lock. */
  async function setUp(more: object = {}) {
    const direct = { ...(await server().create()), ...more };
    const { proxy, options } = await throughProxy(direct);
    const admin = await startNode(direct, { runTasks: false });
    await admin.tasks.schedule(dueNow('daily'), { recover: false });
    const unlock = await lockTable(admin.dataSource, 'scheduler_task', 'writes');
    const handlers = [{ name: 'work', run() {} }];
    const node = await startNode(options, { handlers, lease: '1s', shutdownTimeout: 0 });
    const claims = () => waitingStatements(admin.dataSource, 'SET claim =');
    const first = await waitFor(async () => (await claims())[0]);
    const hasEnded = async () => !(await claims()).includes(first);
    return { proxy, admin, node, unlock, hasEnded, handlers, direct };
  }

  it('is ended when it times out, and its tick runs afterwards', async () => {
    const { admin, unlock, hasEnded } = await setUp();
    await waitFor(hasEnded);
    await unlock();
    expect(await recorded(admin, {})).toMatchObject([{ status: 'succeeded', attempt: 1 }]);
  });

  it('is ended for a user that works under another role', async () => {
    await server().administer('CREATE ROLE owner', 'CREATE ROLE app LOGIN NOINHERIT IN ROLE owner');
    const options = await server().create();
    await server().administer(`ALTER DATABASE ${String(options.database)} OWNER TO owner`);
    const asApp = { ...options, username: 'app', extra: { options: '-c role=owner' } };
    await startNode(asApp, { lease: '1s' });
    const operator = await connect(options);
    await lockTable(operator, 'scheduler_task', 'all');
    const first = await waitFor(async () => (await waitingStatements(operator))[0]);
    await waitFor(async () => !(await waitingStatements(operator)).includes(first));
    expect(await waitFor(async () => (await waitingStatements(operator))[0])).not.toBe(first);
  });

  it('is ended when its node shuts down', async () => {
    const { admin, node, unlock, hasEnded } = await setUp();
    await node.close();
    await waitFor(hasEnded);
    await unlock();
    expect(await admin.inspector.getTask('daily')).toMatchObject({ running: null });
  });

  it('takes nothing if its node could not end it', async () => {
    const { proxy, admin, node, unlock, hasEnded, handlers, direct } = await setUp();
    proxy.silence();
    await waitFor(() => !node.status().databaseReachable);
    await waitFor(async () => {
      const [{ late }] = await admin.dataSource
        .query(`SELECT bool_or(now() - query_start > '2.5s') AS late
        FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`);
      return late;
    });
    await unlock();
    await waitFor(hasEnded);
    await startNode(direct, { handlers, lease: '1s' });
    await recorded(admin, {});
    expect(await history(admin)).toMatchObject([{ status: 'succeeded', attempt: 1 }]);
  });

  const modules = process.env.TEST_PG_NATIVE_MODULES;
  (modules ? it : it.skip)('does not end the scheduling under pg-native', async () => {
    const options = await server().create();
    const env = { NODE_PATH: modules };
    const node = await startProcess('test/setups/fixtures/native.ts', options, { env }).ready();
    expect(await node.request('isNative')).toBe(true);
    const operator = await connect(options);
    const unlock = await lockTable(operator, 'scheduler_task', 'all');
    const seen = new Set<string>();
    await waitFor(async () => {
      for (const id of await waitingStatements(operator)) seen.add(id);
      return seen.size > PRIVATE_CONNECTIONS;
    });
    await waitFor(async () => (await waitingStatements(operator)).length <= 2);
    await unlock();
    await node.request('schedule', 'afterwards');
    await node.until(() => node.messages.includes('afterwards'), 'the task to run');
    await node.request('close');
    expect(await node.exited).toEqual({ code: 0, signal: null });
  });
});
