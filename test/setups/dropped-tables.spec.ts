import { Injectable } from '@nestjs/common';
import { Cron, SchedulerRegistry } from '@nestjs/schedule';
import { CronJob } from 'cron';
import {
  DynamicTaskService,
  LockService,
  schedulerMigrations,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { DataSource, EntitySchema } from 'typeorm';
import { dueNow, type Node, recorded, startNode } from '../engine/node.js';
import { openLocks } from '../locks/stores.js';
import { simulate, typeOrm } from '../nest/app.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';

const START = Date.parse('2030-01-07T00:00:00Z');
const Note = new EntitySchema({ name: 'note', columns: { id: { type: Number, primary: true } } });

const WORK = {
  jobs: [{ name: 'job', when: { fixedRate: '1s' }, run: () => {} }],
  cronJobs: [{ name: 'added', when: { cron: '* * * * * *' }, run: () => {} }],
  handlers: [{ name: 'work', run: () => {} }],
};

const namesOn = async (node: Node) => (await node.inspector.listTasks()).items.map((it) => it.name);
const errorsOf = (logs: string[]) => logs.filter((line) => line.startsWith('error'));

@Injectable()
class Shop {
  @Cron('0 * * * *', { name: 'hourly' })
  hourly() {}

  @TaskHandler('close')
  close() {}
}

describeEachDatabase('tables that are dropped under a node', (database) => {
  it('are back with its jobs when synchronize(true) resolves, under the test kit', async () => {
    const options = { ...(await database.create()), entities: [Note] };
    const { app, scheduler } = await simulate({ imports: [typeOrm(options)], providers: [Shop] });
    const [dataSource, tasks, locks] = [
      app.get(DataSource),
      app.get(DynamicTaskService),
      app.get(LockService),
    ];
    const added = new CronJob('30 * * * *', () => {}, null, true);
    app.get(SchedulerRegistry).addCronJob('added', added);

    for (let round = 0; round < 2; round++) {
      await dataSource.synchronize(true);
      await dataSource.transaction((manager) =>
        tasks.scheduleOnce('order', { delay: '1m' }, { handler: 'close' }, { manager }),
      );
      expect((await scheduler.listTasks()).map(({ name }) => name)).toEqual([
        'added',
        'hourly',
        'order',
      ]);
      expect(await app.get(SchedulerService).listNodes()).toHaveLength(1);
      expect(await locks.withLock('a', () => 'done')).toBe('done');
      const runs = await scheduler.advance('1h');
      expect(runs.map(({ name }) => name)).toEqual(['order', 'added', 'hourly']);
    }
    expect(errorsOf(app.logs)).toEqual([]);
  });

  it('are back for the very next call, if another DataSource dropped them', async () => {
    const options = await database.create();
    const node = await startNode(options, { ...WORK, clock: () => START });
    const { locks } = await openLocks({ database: options });
    await locks.withLock('a', () => {});
    await node.registerApp({ packageName: 'shop' }, []);
    const other = await connect(options);

    await other.synchronize(true);
    expect(await namesOn(node)).toEqual(['added', 'job']);
    expect(await locks.withLock('a', () => 'done')).toBe('done');
    await other.synchronize(true);
    await node.tasks.schedule(dueNow('task'));
    expect(await namesOn(node)).toEqual(['added', 'job', 'task']);
    expect(await other.query("SELECT 1 FROM scheduler_app WHERE name = 'shop'")).toHaveLength(1);
    expect(errorsOf(node.logs)).toEqual([]);
  });

  it('fail neither the drop nor a call while the node is busy, and ticks go on', async () => {
    const node = await startNode(await database.create(), { ...WORK, pollInterval: 10 });
    let isBusy = true;
    const callers = [1, 2, 3].map(async (caller) => {
      for (let n = 0; isBusy; n++) {
        await node.tasks.schedule(dueNow(`${caller}:${n}`));
        await node.controls.updateSchedule('job', { enabled: true });
        await node.inspector.overview();
      }
    });
    const calling = Promise.all(callers);
    try {
      for (let round = 0; round < 4; round++) {
        await Promise.race([calling, recorded(node, { status: 'succeeded' })]);
        await node.dataSource.synchronize(true);
      }
    } finally {
      isBusy = false;
      await calling;
    }

    for (const name of ['job', 'added']) await recorded(node, { name, status: 'succeeded' });
    expect(errorsOf(node.logs)).toEqual([]);
  });

  it('do not get in the way of the migrations that follow dropDatabase()', async () => {
    const options = { ...(await database.create()), migrations: schedulerMigrations() };
    const node = await startNode(options, WORK);
    await node.dataSource.dropDatabase();
    await node.dataSource.runMigrations();

    await recorded(node, { name: 'job' });
    expect(errorsOf(node.logs)).toEqual([]);
  });

  it('stay away under createTables: false, where the errors say what to run', async () => {
    const options = { ...(await database.create()), migrations: schedulerMigrations() };
    await (await connect(options)).runMigrations();
    const node = await startNode(options, { ...WORK, createTables: false });
    const { locks } = await openLocks({ database: options }, {}, { createTables: false });
    await locks.withLock('a', () => {});
    await node.dataSource.dropDatabase();

    await expect(node.tasks.schedule(dueNow('task'))).rejects.toThrow('schedulerMigrations()');
    await expect(locks.withLock('a', () => {})).rejects.toThrow('schedulerMigrations()');
    await waitFor(() => node.logs.some((line) => line.includes('schedulerMigrations()')));
    await node.dataSource.runMigrations();
    await waitFor(async () => (await namesOn(node)).join() === 'added,job');
    expect(await locks.withLock('a', () => 'done')).toBe('done');
    await recorded(node, { name: 'added' });
  });
});

describeEachDatabase(
  "a table that an app's trigger misses",
  (database) => {
    it('fails the statement once, and holds up no call', async () => {
      const node = await startNode(await database.create(), { ...WORK, clock: () => START });
      await node.dataSource.query(`CREATE SEQUENCE tries;
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
          AS $$ BEGIN PERFORM nextval('tries'); INSERT INTO scheduler_task_audit VALUES (1); END $$;
        CREATE TRIGGER audit BEFORE INSERT ON scheduler_task
          FOR EACH ROW WHEN (NEW.name = 'audited') EXECUTE FUNCTION audit()`);

      await expect(node.tasks.schedule(dueNow('audited'))).rejects.toThrow('scheduler_task_audit');
      expect(await node.dataSource.query('SELECT last_value FROM tries')).toEqual([
        { last_value: '1' },
      ]);
      expect(await node.tasks.schedule(dueNow('other'))).toBe('created');
    });
  },
  ['postgres'],
);
