import { Injectable } from '@nestjs/common';
import { Cron, ScheduleModule } from '@nestjs/schedule';
import { DistributedScheduleModule, SchedulerService } from 'nestjs-distributed-schedule';
import { pruneHistory } from '../../lib/cluster/prune-history.js';
import { parseSettings } from '../../lib/runtime/settings.js';
import { readApps } from '../../lib/store/queries/apps.js';
import { dueNow, history, type Node, type NodeOptions, startNode } from '../engine/node.js';
import { simulate, typeOrm } from '../nest/app.js';
import { describeEachDatabase, type TestDatabase } from '../support/databases.js';
import { DAY, job, manualCluster, runAllDue, START, succeed } from './manual-cluster.js';

const MONTHLY = '0 9 1 * *';
const OLD = START - 400 * DAY;
const handlers = [{ name: 'work', run: succeed }];

const count = (length: number, from = 0) => Array.from({ length }, (_, index) => from + index);
const subscriptions = (length: number) => count(length).map((index) => `subscription ${index}`);

/** A cluster whose nodes do the maintenance from their first round on. */
async function startCluster(database: TestDatabase, settings: NodeOptions = {}) {
  const cluster = await manualCluster(database);
  const start = (own: NodeOptions = {}) =>
    cluster.node({ handlers, lease: 100, ...settings, ...own });
  return { cluster, start, node: await start() };
}

async function subscribe(node: Node, names: string[]): Promise<void> {
  await node.tasks.scheduleMany(
    names.map((name) => ({ name, when: MONTHLY, work: { handler: 'work' } })),
  );
}

/** Gives each task a record at each time. A record's `attempt` is the place of its time, from 1. */
async function addRecords(node: Node, names: string[], times: number[]): Promise<void> {
  const { namespace } = node.settings;
  const rows = times.flatMap((at, index) =>
    names.map((name) => `('${namespace}', '${name}', 'succeeded', 0, 1, ${index + 1}, ${at})`),
  );
  await node.dataSource.query(`INSERT INTO scheduler_run
    (namespace, name, status, scheduled_at, ticks, attempt, finished_at) VALUES ${rows.join()}`);
}

async function attempts(node: Node, name: string): Promise<number[]> {
  return (await history(node, { name })).map(({ attempt }) => attempt);
}

async function total(node: Node): Promise<number> {
  const [row] = await node.dataSource.query('SELECT COUNT(*) AS total FROM scheduler_run');
  return Number(row.total);
}

/** Prunes as a round of maintenance does, and returns the first word of each statement that it sent. */
async function prune(node: Node, now: number, store = node['runtime'].store): Promise<string[]> {
  const query = jest.spyOn(store.connection, 'query');
  try {
    await pruneHistory(store, node.settings.history, now, async (batch) => {
      while (await batch());
    });
    return query.mock.calls.map(([statement]) => /\w+/.exec(statement.render(false).text)[0]);
  } finally {
    query.mockRestore();
  }
}

it.each([
  [undefined, 12],
  [{ keep: 'failures' }, 12],
  [{ retention: undefined }, 12],
  [{ retention: null }, 12],
  [{ retention: '7d' }, 0],
])('history: %j keeps %i records past 7 days', (given, keepLast) => {
  expect(parseSettings({ history: given }, false).history).toMatchObject({
    retention: 7 * DAY,
    keepLast,
  });
});

describeEachDatabase('the default retention', (database) => {
  it("keeps 7 days, and a recurring task's last 12 records", async () => {
    const { node } = await startCluster(database, { jobs: [job('job', MONTHLY)] });
    await subscribe(node, ['rare', 'mixed', 'busy', 'paused', 'tied']);
    await node.controls.pause('paused');
    await node.tasks.schedule({ ...dueNow('one-off'), when: { delay: '1d' } });
    const line = START - 7 * DAY;
    await addRecords(node, ['job', 'paused'], count(20, OLD));
    await addRecords(node, ['rare'], count(3, OLD));
    await addRecords(node, ['mixed'], count(20, line - 15));
    await addRecords(node, ['busy'], count(20, line - 5));
    await addRecords(node, ['tied'], Array(700).fill(OLD));
    await addRecords(node, ['one-off', 'gone'], [OLD, line - 1, line]);

    await node.refresh();

    for (const name of ['job', 'paused', 'mixed']) {
      expect(await attempts(node, name)).toEqual(count(12, 9));
    }
    expect(await attempts(node, 'rare')).toEqual([1, 2, 3]);
    expect(await attempts(node, 'busy')).toEqual(count(15, 6));
    expect(await attempts(node, 'tied')).toEqual(count(12, 689));
    expect(await attempts(node, 'one-off')).toEqual([3]);
    expect(await attempts(node, 'gone')).toEqual([3]);
  });

  it('deletes a kept record once its task has 12 newer ones, is cancelled or becomes a one-off', async () => {
    const { cluster, node } = await startCluster(database);
    const names = ['goes on', 'cancelled', 'replaced'];
    await subscribe(node, names);
    await addRecords(node, names, count(12, OLD));
    await node.refresh();
    expect(await total(node)).toBe(36);

    await node.tasks.cancel('cancelled');
    await node.tasks.schedule({ ...dueNow('replaced'), when: { delay: '100d' } });
    cluster.now = Date.parse('2030-02-01T09:00:00Z');
    await runAllDue(node);
    await node.refresh();

    expect(await attempts(node, 'goes on')).toEqual([...count(11, 2), 1]);
    expect(await total(node)).toBe(12);
  });

  it('gives way to a retention that is spelled out, also for what it has kept', async () => {
    const { node, start } = await startCluster(database);
    await subscribe(node, ['monthly']);
    await addRecords(node, ['monthly'], [OLD, OLD + 1, START - DAY]);
    await node.refresh();
    expect(await attempts(node, 'monthly')).toEqual([1, 2, 3]);
    await node.close();

    const deployed = await start({ history: { retention: '7d' } });
    await deployed.refresh();

    expect(await attempts(deployed, 'monthly')).toEqual([3]);
  });

  it('keeps namespaces apart, and shows no app its cursors', async () => {
    const { node, start } = await startCluster(database);
    const other = await start({ namespace: 'other' });
    const { apps } = await readApps(node['runtime'].store);
    await subscribe(node, ['ours', 'both']);
    await subscribe(other, ['both']);
    await addRecords(node, ['ours', 'both'], count(13, OLD));
    await addRecords(other, ['ours', 'both'], count(14, OLD + 5));

    await node.refresh();
    expect(await attempts(node, 'both')).toEqual(count(12, 2));
    expect(await history(other)).toHaveLength(28);

    await other.refresh();
    expect(await attempts(other, 'both')).toEqual(count(12, 3));
    expect(await attempts(other, 'ours')).toEqual([]);
    expect(await history(node)).toHaveLength(24);
    expect((await readApps(node['runtime'].store)).apps).toEqual(apps);
  });

  it('sends one statement if no record is old, and writes nothing if nothing has changed', async () => {
    const { node } = await startCluster(database);
    await subscribe(node, ['monthly']);
    await addRecords(node, ['monthly'], [START]);
    expect(await prune(node, START)).toEqual(['SELECT']);

    expect(await prune(node, START + 8 * DAY)).toContain('INSERT');
    expect(new Set(await prune(node, START + 9 * DAY))).toEqual(new Set(['SELECT']));
  });

  it('deletes a backlog of one-offs in one round, with two statements a batch', async () => {
    const { node } = await startCluster(database);
    await addRecords(node, subscriptions(600), [OLD, OLD + 1]);

    expect((await prune(node, START)).join()).toBe(`SELECT${',SELECT,DELETE'.repeat(3)}`);
    expect(await total(node)).toBe(0);
  });

  describe('with 2,400 kept records', () => {
    const names = subscriptions(200);
    async function startWithKept() {
      const started = await startCluster(database);
      await subscribe(started.node, names);
      await addRecords(started.node, names, count(12, OLD));
      await started.node.refresh();
      expect(await total(started.node)).toBe(2400);
      return started;
    }

    it('checks one batch a round, goes on in a new process, and starts over at the end', async () => {
      const { node: first, start } = await startWithKept();
      await first.tasks.cancel(names[0]);
      await first.close();
      const left: number[] = [];
      const roundInNewProcess = async (cancelled: string) => {
        const node = await start();
        await node.tasks.cancel(cancelled);
        await node.refresh();
        left.push((await attempts(node, cancelled)).length);
        await node.close();
      };

      for (let round = 0; round < 5; round++) await roundInNewProcess(names[0]);
      await roundInNewProcess(names[1]);

      expect(left).toEqual([9, 7, 4, 2, 0, 9]);
    });

    it('goes on while most of a batch is deleted', async () => {
      const { node } = await startWithKept();
      for (const name of names.slice(50)) await node.tasks.cancel(name);

      await node.refresh();

      expect(await total(node)).toBe(600);
    });

    it('checks more when many records were newly kept, as after a long pause between rounds', async () => {
      const { node } = await startWithKept();
      await node.tasks.cancel(names[0]);
      await subscribe(node, count(100).map(String));
      await addRecords(node, count(100).map(String), count(12, OLD + DAY));

      await node.refresh();

      expect(await attempts(node, names[0])).toEqual([]);
      expect(await total(node)).toBe(2388 + 1200);
    });

    it('deletes on time after the clock was set back', async () => {
      const { node } = await startWithKept();
      await addRecords(node, [names[0]], [START + 100 * DAY]);
      await prune(node, START + 200 * DAY);
      await addRecords(node, ['one-off'], [START]);

      await prune(node, START);
      expect(await attempts(node, 'one-off')).toEqual([1]);
      await prune(node, START + 8 * DAY);
      expect(await attempts(node, 'one-off')).toEqual([]);
    });
  });

  it('leaves a monthly job its last year, after 24 months in the test kit', async () => {
    @Injectable()
    class Billing {
      @Cron(MONTHLY, { name: 'invoices', timeZone: 'UTC' })
      invoices() {}
    }
    const { app, scheduler } = await simulate({
      imports: [
        ScheduleModule.forRoot(),
        typeOrm(await database.create()),
        DistributedScheduleModule.forRoot(),
      ],
      providers: [Billing],
    });

    const runs = await scheduler.advance('730d');

    expect(runs).toHaveLength(24);
    const { items } = await app.get(SchedulerService).listRuns({ name: 'invoices' });
    expect(items.map(({ scheduledAt }) => scheduledAt).reverse()).toEqual(
      runs.slice(12).map(({ scheduledAt }) => scheduledAt),
    );
  });
});

describeEachDatabase(
  'a round of the default retention',
  (database) => {
    it("reads neither all kept records nor all of a busy task's", async () => {
      const options = { ...(await database.create()), poolSize: 1 };
      const node = await startNode(options, { handlers, clock: () => START });
      const { shared } = node['runtime'].database;
      await subscribe(node, [...subscriptions(4000), 'busy']);
      for (const part of count(4)) {
        const names = subscriptions(4000).slice(1000 * part, 1000 * (part + 1));
        await addRecords(node, names, count(12, OLD + 12 * part));
      }
      await addRecords(node, ['busy'], count(30_000, START - 7 * DAY));
      await node.dataSource.query('ANALYZE TABLE scheduler_run');
      await prune(node, START, shared);
      await node.tasks.cancel('subscription 0');
      const rowsRead = async () =>
        (await node.dataSource.query("SHOW SESSION STATUS LIKE 'Handler_read%'")).reduce(
          (sum, row) => sum + Number(row.Value),
          0,
        );
      const before = await rowsRead();

      await prune(node, START + 60, shared);

      expect((await rowsRead()) - before).toBeLessThan(15_000);
      expect(await total(node)).toBe(48_000 + 30_000 - 61);
    }, 120_000);
  },
  ['mariadb', 'mysql'],
);
