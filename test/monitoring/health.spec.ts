import type { TaskRun } from 'nestjs-distributed-schedule';
import { dueNow } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import {
  fail,
  gate,
  HOUR,
  job,
  manualCluster,
  MINUTE,
  runAllDue,
  type ServedNode,
  succeed,
} from './manual-cluster.js';

/** Each as `<name> <problem>: <message>`, in the order of the names. */
async function problems({ service }: ServedNode): Promise<string[]> {
  const { node, tasks } = await service.health();
  expect(node.healthy).toBe(true);
  expect(tasks.healthy).toBe(tasks.problems.length === 0);
  return tasks.problems
    .map(({ name, problem, message }) => `${name} ${problem}: ${message}`)
    .sort();
}

describeEachDatabase("the tasks' health", (database) => {
  it('names what is overdue, but nothing that is paused, stopped or off', async () => {
    const cluster = await manualCluster(database);
    const node = await cluster.node({
      jobs: [job('job'), job('paused'), job('off', '-'), { ...job('stopped'), stopped: true }],
      handlers: [{ name: 'work', run: succeed }],
    });
    await node.service.pauseTask('paused');
    await node.tasks.scheduleMany([dueNow('stored'), { ...dueNow('function'), work: succeed }]);
    cluster.now += 5 * MINUTE - 1;
    expect(await problems(node)).toEqual([]);

    cluster.now += MINUTE + 1;
    expect(await problems(node)).toEqual([
      'function overdue: It has been due for 6m, and no node has started it.',
      'job overdue: It has been due for 5m, and no node has started it.',
      'stored overdue: It has been due for 6m, and no node has started it.',
    ]);
    expect((await node.service.overview()).tasks).toMatchObject({ due: 3, paused: 1 });
    await runAllDue(node);
    expect(await problems(node)).toEqual([]);
  });

  it('names what is orphaned, and says what is missing', async () => {
    const cluster = await manualCluster(database);
    const handlers = [{ name: 'work', run: succeed }];
    const old = await cluster.node({
      jobs: [job('deleted'), job('idle')],
      handlers: [...handlers, { name: 'retired', run: succeed }],
      pools: { gpu: 1 },
    });
    await old.tasks.schedule(dueNow('order', 'retired'));
    await old.tasks.schedule(dueNow('render'), { pool: 'gpu' });
    await old.tasks.schedule({ name: 'closure', when: '* * * * *', work: succeed });
    const node = await cluster.node({ handlers });
    await cluster.node({ jobs: [job('idle')], runTasks: false });
    expect(await problems(node)).toEqual([]);

    await old.close();
    expect(await problems(node)).toEqual([
      'closure orphaned: No live node holds its function.',
      'deleted orphaned: No live node declares it.',
      'idle orphaned: The nodes that have its code run no tasks.',
      'order orphaned: No live node has the handler "retired".',
      'render orphaned: No node that has its code has the pool "gpu".',
    ]);
  });

  it('names a run that has blocked three ticks, or lasted an hour', async () => {
    const cluster = await manualCluster(database);
    const held = gate();
    const node = await cluster.node({
      nodeId: 'one',
      jobs: [job('job', undefined, held.run)],
      handlers: [{ name: 'work', run: held.run }],
    });
    cluster.now += MINUTE;
    await node.tasks.schedule(dueNow('order'));
    for (const name of ['job', 'order']) await held.start(node, name);
    cluster.now += 3 * MINUTE - 1;
    expect(await problems(node)).toEqual([]);
    cluster.now += 1;
    expect(await problems(node)).toEqual(['job hung: Its run on one has lasted 3m.']);
    cluster.now += HOUR - 3 * MINUTE;
    expect(await problems(node)).toContain('order hung: Its run on one has lasted 1h.');

    await held.release();
    expect(await problems(node)).toEqual([]);
  });

  it('names what is failing, until it succeeds, is paused or is removed', async () => {
    const cluster = await manualCluster(database);
    let isMended = false;
    const run = () => isMended || fail();
    const node = await cluster.node({
      jobs: [job('job', undefined, run)],
      handlers: [{ name: 'work', run }],
    });
    await node.tasks.scheduleMany([dueNow('order'), { ...dueNow('tenant'), when: '* * * * *' }]);
    for (let minute = 0; minute < 2; minute++) {
      cluster.now += MINUTE;
      await runAllDue(node);
    }
    expect(await problems(node)).toEqual([
      'job failing: Its last 2 runs failed: declined',
      'order failing: Its last run failed, and it will not be tried again: declined',
      'tenant failing: Its last 2 runs failed: declined',
    ]);

    isMended = true;
    await node.service.runAndWait('job');
    await node.service.pauseTask('tenant');
    await node.service.cancelFailed();
    expect(await problems(node)).toEqual([]);
  });

  it('does not take an aborted run for a failure', async () => {
    const cluster = await manualCluster(database);
    let isBroken = true;
    const abortSelf = async ({ name, signal }: TaskRun) => {
      await node.service.abortRun(name);
      await waitFor(() => signal.aborted);
      signal.throwIfAborted();
    };
    const node = await cluster.node({
      jobs: [job('broken', undefined, ((run) => (isBroken ? fail() : abortSelf(run))) as never)],
      handlers: [
        { name: 'work', run: (_, run) => abortSelf(run) },
        { name: 'fail', run: fail },
      ],
    });
    await node.service.runAndWait('broken');
    isBroken = false;
    await node.service.runAndWait('broken');
    // More of them than health lists, and all before the real failure by name.
    const aborted = Array.from({ length: 102 }, (_, index) => dueNow(`export-${index}`));
    await node.tasks.scheduleMany([...aborted, dueNow('order', 'fail')]);
    await runAllDue(node);

    expect(await problems(node)).toEqual([
      expect.stringMatching(
        /^broken failing: A run failed before the one that an operator aborted/,
      ),
      'order failing: Its last run failed, and it will not be tried again: declined',
    ]);
    expect((await node.service.getTask('export-0')).lastRun).toMatchObject({ aborted: true });
    expect((await node.service.getTask('order')).lastRun).toMatchObject({ aborted: false });
    expect(await node.service.overview()).toMatchObject({
      tasks: { failed: 103 },
      runs: { failed: 105 },
      aborted: { tasks: 102, runs: 103 },
    });
  });

  it('reports an overdue job behind any number of held ones, once', async () => {
    const cluster = await manualCluster(database);
    const held = Array.from({ length: 25 }, (_, index) =>
      job(`held-${index}`, undefined, succeed, { limit: 'partner' }),
    );
    const node = await cluster.node({
      limits: { partner: { concurrency: 1 } },
      jobs: [...held, job('late', '*/2 * * * *')],
    });
    const reported: string[] = [];
    node.events.on('overdue', ({ name }) => void reported.push(name));
    await node.service.hold({ limit: 'partner' });
    cluster.now += HOUR;
    await node.refresh();
    await node.refresh();
    expect(reported).toEqual(['late']);
  });

  it('names a row of the schedule table that is invalid, or matches no task', async () => {
    const node = await (
      await manualCluster(database)
    ).node({
      jobs: [job('job')],
      handlers: [{ name: 'work', run: succeed }],
    });
    await node.tasks.schedule({ ...dueNow('tenant'), when: '* * * * *' });
    await node.dataSource.query(`INSERT INTO scheduler_schedule (name, cron_expression, time_zone)
      VALUES ('job', '61 * * * *', NULL), ('Job', '* * * * *', NULL), ('tenant', NULL, 'Mars/Base')`);
    await node.refresh();
    expect(await problems(node)).toEqual([
      'Job invalid-schedule: The schedule table has a row of this name, but there is no such task.',
      expect.stringMatching(/^job invalid-schedule: .*61 \* \* \* \*/),
      expect.stringMatching(/^tenant invalid-schedule: .*Mars\/Base/),
    ]);

    await node.dataSource.query('DELETE FROM scheduler_schedule');
    await node.refresh();
    expect(await problems(node)).toEqual([]);
  });

  it('lists 100 problems, with the jobs first and every kind among them', async () => {
    const cluster = await manualCluster(database);
    const node = await cluster.node({
      jobs: [job('zebra')],
      handlers: [{ name: 'work', run: fail }],
    });
    await node.tasks.schedule(dueNow('refund'));
    await node.runNext();
    await node.tasks.scheduleMany([
      ...Array.from({ length: 150 }, (_, index) => dueNow(`order-${index}`)),
      dueNow('voucher', 'retired'),
    ]);
    cluster.now += HOUR;

    const { tasks } = await node.service.health();
    expect([tasks.problems.length, tasks.truncated]).toEqual([100, true]);
    expect(tasks.problems[0].name).toBe('zebra');
    expect(new Set(tasks.problems.map(({ problem }) => problem))).toEqual(
      new Set(['overdue', 'orphaned', 'failing']),
    );
  });
});
