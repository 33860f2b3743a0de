import type { DataSourceOptions } from 'typeorm';
import { dueNow, recorded, startNode } from '../engine/node.js';
import { connect, describeEachDatabase } from '../support/databases.js';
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
