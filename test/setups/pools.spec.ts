import type { DataSourceOptions } from 'typeorm';
import { dueNow, recorded, startNode } from '../engine/node.js';
import { onCleanup } from '../support/cleanup.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { startHeldRuns } from './held-runs.js';
import { lockTable } from './table-locks.js';

describeEachDatabase(
  'a poolSize that the driver replaces',
  (database) => {
    it('lets the node boot and run, as when it was parsed from an unset variable', async () => {
      const options = { ...(await database.create()), poolSize: NaN } as DataSourceOptions;
      const handlers = [{ name: 'work', run() {}, policy: { transactional: true } }];
      const node = await startNode(options, { handlers });
      await node.tasks.schedule(dueNow('task'));
      await recorded(node, { status: 'succeeded' });
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);

describeEachDatabase(
  "transactional runs and calls in the app's pool",
  (database) => {
    /** How many statements wait for the row of the task `locked`. */
    async function callsOnRow(operator) {
      const waiting =
        database.name === 'postgres'
          ? "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
          : `SELECT 1 FROM information_schema.processlist
             WHERE db = DATABASE() AND info LIKE '%''locked''%' AND id <> CONNECTION_ID()`;
      return (await operator.query(waiting)).length;
    }

    it('answer a run that calls outside its transaction, while a call waits for its row', async () => {
      const options = await database.create();
      const other = await startNode(options, { runTasks: false });
      const later = (name: string) => ({ ...dueNow(name), when: { delay: '1h' } });
      const hasLocked = deferred();
      const run = async () => {
        await node.tasks.cancel('locked');
        hasLocked.resolve();
        await waitFor(async () => (await callsOnRow(other.dataSource)) > 0);
        const { manager } = node.dataSource.createQueryRunner();
        await node.tasks.schedule(later('outside'), { manager });
      };
      const handlers = [{ name: 'work', run, policy: { transactional: true } }];
      const node = await startNode({ ...options, poolSize: 3 } as DataSourceOptions, { handlers });
      await other.tasks.scheduleMany([later('locked'), dueNow('due')]);
      await hasLocked.promise;

      expect(await node.tasks.cancel('locked')).toBe(false);
      await recorded(other, { name: 'due', status: 'succeeded' });
      expect(await other.inspector.getTask('outside')).toMatchObject({ name: 'outside' });
    });

    it.each([2, 3, 10])(
      'answer calls while runs hold all they may of %d connections',
      async (poolSize) => {
        const options = { ...(await database.create()), poolSize } as DataSourceOptions;
        const { node, finish } = await startHeldRuns(options, Math.max(1, poolSize - 2));
        const calls = Array.from({ length: 30 }, (_, n) =>
          node.tasks.schedule(dueNow(`call-${n}`)),
        );
        expect(new Set(await Promise.all(calls))).toEqual(new Set(['created']));
        finish();
        await recorded(node, { name: 'call-29', status: 'succeeded' });
      },
    );

    it.each([2, 3])(
      'start a run while calls wait for a row, with a pool of %d',
      async (poolSize) => {
        const options = await database.create();
        const handlers = [{ name: 'work', run() {}, policy: { transactional: true } }];
        const node = await startNode({ ...options, poolSize } as DataSourceOptions, { handlers });
        const other = await startNode(options, { runTasks: false });
        await other.tasks.schedule({ ...dueNow('locked'), when: { delay: '1h' } });
        const runner = other.dataSource.createQueryRunner();
        onCleanup(() => runner.release());
        await runner.startTransaction();
        await other.tasks.cancel('locked', { manager: runner.manager });
        const calls = [1, 2, 3].map(() => node.tasks.cancel('locked'));
        await waitFor(async () => (await callsOnRow(other.dataSource)) >= poolSize - 1);

        await other.tasks.schedule(dueNow('due'));
        await recorded(other, { name: 'due', status: 'succeeded' });
        await runner.commitTransaction();
        expect(await Promise.all(calls)).toEqual([false, false, false]);
      },
    );
  },
  ['postgres', 'mariadb', 'mysql'],
);

describeEachDatabase(
  'calls that wait for a connection',
  (database) => {
    it('are all answered, if they are reads in a queue that moves', async () => {
      const node = await startNode(await database.create(), { lease: '1s', runTasks: false });
      // Each read takes 0.1 s, so on two connections the last waits longer than the timeout of 2 s.
      await node.dataSource.query(`ALTER TABLE scheduler_run RENAME TO runs;
        CREATE VIEW scheduler_run AS SELECT * FROM runs WHERE (SELECT pg_sleep(0.1)) IS NOT NULL`);
      const reads = Array.from({ length: 50 }, () => node.inspector.listRuns({ status: 'failed' }));
      expect(await Promise.all(reads)).toHaveLength(50);
    });

    it("fail after the app's connectTimeoutMS, as they do in its pool", async () => {
      const options = await database.create();
      const small = { ...options, poolSize: 2, connectTimeoutMS: 1000 } as DataSourceOptions;
      const node = await startNode(small, { runTasks: false });
      const operator = await connect(options);
      const unlock = await lockTable(operator, 'scheduler_task', 'writes');
      const calls = [1, 2, 3].map((n) => node.tasks.schedule(dueNow(`task-${n}`)));
      await expect(Promise.all(calls)).rejects.toThrow(/no connection was free within 1000 ms/);
      await unlock();
      await Promise.allSettled(calls);
      expect(await calls[0]).toBe('created');
    });
  },
  ['postgres'],
);
