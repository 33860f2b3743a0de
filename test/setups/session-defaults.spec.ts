import { dueNow, recorded, startNode } from '../engine/node.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { describeOwnServers } from '../support/own-server.js';
import { waitFor } from '../support/wait.js';
import { bootBilling } from './billing-app.js';

for (const settings of [{ autocommit: 0 }, { completion_type: 'CHAIN' }]) {
  describeOwnServers(JSON.stringify(settings), ['mariadb', 'mysql'], { settings }, (server) => {
    it('commits tasks, runs and locks, and leaves the sessions of the app as they were', async () => {
      const options = await server().create();
      const { dataSource, tasks, locks, work } = await bootBilling({ ...options, poolSize: 1 });
      const observer = await connect(options);
      const read = async (table: string) => {
        const rows = await observer.query(`SELECT name FROM ${table} ORDER BY name`);
        await observer.query('COMMIT');
        return rows.map(({ name }) => String(name));
      };
      const session = () => dataSource.query('SELECT @@autocommit, @@completion_type');
      const before = await session();
      await dataSource.transaction((manager) => manager.query('SELECT * FROM ledger'));

      await tasks.scheduleOnce('later', { delay: '1h' }, { handler: 'remind' });
      expect(await read('scheduler_task')).toEqual(['later', 'yearly']);
      expect(await locks.withLock('report', () => read('scheduler_lock'))).toEqual(['report']);
      expect(await read('scheduler_lock')).toEqual([]);
      await work();
      expect(await read('ledger')).toHaveLength(1);
      expect(await tasks.cancelTask('later')).toBe(true);
      expect(await read('scheduler_task')).not.toContain('later');
      expect(await session()).toEqual(before);
    });
  });
}

describeOwnServers(
  'serializable as the default',
  ['postgres', 'mariadb', 'mysql'],
  (name) => ({
    settings: {
      [name === 'postgres' ? 'default_transaction_isolation' : 'transaction_isolation']:
        'serializable',
    },
  }),
  (server) => {
    it('fails no statement of nodes that compete for tasks and locks', async () => {
      const options = await server().create();
      const nodes = [await bootBilling(options), await bootBilling(options)];
      await Promise.all(
        nodes.flatMap(({ tasks, locks, work }) =>
          Array.from({ length: 5 }, async () => {
            for (let n = 0; n < 20; n++) {
              await tasks.scheduleOnce(
                `shared-${n}`,
                { delay: 0 },
                { handler: 'remind' },
                { ifExists: 'keep' },
              );
              await locks.tryWithLock('shared', () => {});
            }
            await work();
          }),
        ),
      );
      const shared = () => nodes.flatMap(({ ran }) => ran).filter((it) => it.startsWith('shared'));
      await waitFor(() => new Set(shared()).size === 20);
      const logs = nodes.flatMap(({ app }) => app.logs);
      expect(logs.filter((line) => /^(error|warn)/.test(line))).toEqual([]);
    });
  },
);

describeOwnServers(
  'a conflict under serializable',
  ['postgres'],
  { settings: { default_transaction_isolation: 'serializable' } },
  (server) => {
    it('does not fail the call that waited for another', async () => {
      const node = await startNode(await server().create(), {
        handlers: [{ name: 'work', run() {} }],
      });
      const { call } = await node.dataSource.transaction(async (manager) => {
        await node.tasks.schedule(dueNow('task'), { manager });
        const call = node.tasks.schedule(dueNow('task')).catch((error) => error);
        await waitFor(
          async () =>
            (await node.dataSource.query('SELECT 1 FROM pg_locks WHERE NOT granted')).length,
        );
        return { call };
      });
      expect(await call).toEqual(expect.any(String));
      await recorded(node, { status: 'succeeded' });
    });
  },
);

describeEachDatabase(
  'a schema for each tenant',
  (database) => {
    const AS_TENANT = 'SET LOCAL search_path = tenant';

    it("hides the tables neither from a caller's transaction nor from a transactional run", async () => {
      const { dataSource, tasks, succeeded } = await bootBilling(await database.create());
      await dataSource.query('CREATE SCHEMA tenant');
      await dataSource.transaction(async (manager) => {
        await manager.query(AS_TENANT);
        const work = { handler: 'charge', payload: AS_TENANT };
        await tasks.scheduleOnce('invoice', { delay: '1h' }, work, { manager });
        expect(await tasks.rescheduleTask('invoice', { delay: 0 }, { manager })).toBe(true);
      });
      await succeeded('invoice');
    });

    it('finds tables that lie later in the search path, and makes no others', async () => {
      const options = await database.create();
      const first = await bootBilling(options);
      await first.dataSource.query('CREATE SCHEMA tenant');
      const extra = { options: '-c search_path=tenant,public' };
      const second = await bootBilling({ ...options, extra });
      await first.tasks.scheduleOnce('later', { delay: '1h' }, { handler: 'remind' });
      expect(await second.scheduler.getTask('later')).not.toBeNull();
    });
  },
  ['postgres'],
);
