import { once } from 'node:events';
import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { crash, databaseTime, dueNow, history, recorded, runDueAt, startNode } from './node.js';

const at = (time: string): number => Date.parse(`2030-01-07T${time}:00Z`);
const hourOf = (date: Date): string => date.toISOString().slice(11, 16);

describeEachDatabase('misfire', (database) => {
  async function afterDowntime(job, from: number, until: number) {
    const options = await database.create();
    const jobs = [{ name: 'job', run: () => {}, ...job }];
    await (await startNode(options, { jobs, timeZone: 'UTC', clock: () => from })).close();
    return startNode(options, { jobs, timeZone: 'UTC', clock: () => until });
  }

  it.each([
    ['fire-once', '12:20', ['missed 10:00 x2', 'succeeded 12:00 x1']],
    ['skip', '12:20', ['missed 10:00 x3']],
    ['skip', '12:01', ['missed 10:00 x2', 'succeeded 12:00 x1']],
    ['fire-all', '12:20', ['succeeded 10:00 x1', 'succeeded 11:00 x1', 'succeeded 12:00 x1']],
  ])('%s, with the cluster down from 9:30 to %s', async (misfire, until, expected) => {
    const job = { when: '0 * * * *', policy: { misfire } };
    const node = await afterDowntime(job, at('09:30'), at(until));
    await runDueAt(node);

    const lines = (await history(node)).map(
      (r) => `${r.status} ${hourOf(r.scheduledAt)} x${r.ticks}`,
    );
    expect(lines.sort()).toEqual(expected);
    expect(await node.nextDueAt()).toBe(at('13:00'));
  });

  it('fire-all runs the newest 1,000 of a year of seconds, and records the rest', async () => {
    const year = 365 * 86_400;
    const job = { when: '* * * * * *', policy: { misfire: 'fire-all' } };
    const node = await afterDowntime(job, at('00:00'), at('00:00') + year * 1000);
    await node.runNext();

    expect(await history(node, { status: 'missed' })).toMatchObject([{ ticks: year - 1000 }]);
    expect(await history(node, { status: 'succeeded' })).toMatchObject([
      { scheduledAt: new Date(at('00:00') + (year - 999) * 1000) },
    ]);
  });

  it('skips on the real clock too, once the cluster is back', async () => {
    const options = await database.create();
    const policy = { misfire: 'skip', misfireThreshold: 50 };
    const jobs = [{ name: 'job', when: { fixedRate: '1h' }, policy, run: () => {} }];
    const first = await startNode(options, { jobs, runTasks: false });
    const { nextRunAt } = await first.inspector.getTask('job');
    await databaseTime(first, nextRunAt.getTime() + 100);
    await first.close();
    const second = await startNode(options, { jobs });

    expect(await recorded(second, {})).toMatchObject([
      { status: 'missed', scheduledAt: nextRunAt },
    ]);
  });

  it('does not count the wait for a slot', async () => {
    const hold = deferred();
    const policy = { misfire: 'skip', misfireThreshold: '2s', pool: 'batch' };
    let started = 0;
    const run = () => (started++, hold.promise);
    const jobs = ['a', 'b'].map((name) => ({ name, when: { fixedRate: '1h' }, policy, run }));
    const node = await startNode(await database.create(), { jobs, pools: { batch: 1 } });
    await waitFor(() => started === 1);
    await databaseTime(node, Date.now() + 2100);
    hold.resolve();

    expect((await recorded(node, {}, 2)).map((r) => r.status)).toEqual(['succeeded', 'succeeded']);
  });
});

describeEachDatabase('overlap', (database) => {
  /** Two nodes, of which one holds the first run over five ticks. */
  async function withHeldRun(policy) {
    const options = await database.create();
    const hold = deferred();
    const ticks: number[] = [];
    const run = ({ scheduledAt }) => ticks.push(scheduledAt.getTime()) === 1 && hold.promise;
    const jobs = [{ name: 'job', when: { fixedRate: 100 }, policy, run }];
    const [node] = await Promise.all([startNode(options, { jobs }), startNode(options, { jobs })]);
    await waitFor(() => ticks.length > 0);
    await databaseTime(node, Date.now() + 550);
    return { node, ticks, release: hold.resolve };
  }

  it('skip records the ticks inside a run as one line', async () => {
    const { node, ticks, release } = await withHeldRun({ overlap: 'skip' });
    expect(ticks).toHaveLength(1);
    release();
    const [skipped] = await recorded(node, { status: 'skipped' });

    expect(skipped.scheduledAt.getTime()).toBe(ticks[0] + 100);
    expect(skipped.ticks).toBeGreaterThanOrEqual(5);
    await waitFor(() => ticks.length > 1);
    expect(ticks[1]).toBeGreaterThan(skipped.lastScheduledAt.getTime());
    expect((ticks[1] - ticks[0]) % 100).toBe(0);
  });

  it('wait runs them afterwards', async () => {
    const { node, ticks, release } = await withHeldRun({ overlap: 'wait', misfire: 'fire-all' });
    expect(ticks).toHaveLength(1);
    release();
    await waitFor(() => ticks.length >= 6);

    expect(ticks.slice(0, 6).map((tick) => tick - ticks[0])).toEqual([0, 100, 200, 300, 400, 500]);
    expect(await history(node, { status: 'skipped' })).toEqual([]);
  });

  it('allow runs them beside it, each once and under the name of the job', async () => {
    const { node, ticks, release } = await withHeldRun({ overlap: 'allow', misfire: 'fire-all' });
    const runs = await recorded(node, { name: 'job', status: 'succeeded' }, 5);
    release();

    expect(runs.map((run) => run.scheduledAt.getTime())).not.toContain(ticks[0]);
    expect(new Set(ticks).size).toBe(ticks.length);
    expect((await node.inspector.listTasks()).items.map(({ name }) => name)).toEqual(['job']);
  });

  it('warns once of a run that has blocked three ticks', async () => {
    const hold = deferred();
    const jobs = [{ name: 'job', when: { fixedRate: 20 }, run: () => hold.promise }];
    const node = await startNode(await database.create(), { jobs });
    const warnings = () => node.logs.filter((line) => line.includes('"job" may be hung'));
    await waitFor(() => warnings().length > 0);
    await databaseTime(node, Date.now() + 300);

    expect(warnings()).toHaveLength(1);
    hold.resolve();
  });
});

describeEachDatabase('retry', (database) => {
  const fail = () => Promise.reject(new Error('no'));

  it('backs off, outlives the node, and leaves a one-off that runNow revives', async () => {
    const options = await database.create();
    let now = at('09:00');
    let run: () => unknown = fail;
    const retry = { attempts: 4, delay: '1m', factor: 3, maxDelay: '5m' };
    const handlers = [{ name: 'work', policy: { retry }, run: () => run() }];
    const boot = () => startNode(options, { handlers, clock: () => now });
    let node = await boot();
    await node.tasks.schedule(dueNow('task'));
    for (let due = now; due !== null; due = await node.nextDueAt()) {
      now = due;
      await node.runNext();
      await node.close();
      node = await boot();
    }

    const runs = await history(node);
    expect(runs.map((r) => hourOf(r.startedAt))).toEqual(['09:00', '09:01', '09:04', '09:09']);
    expect(runs.map((r) => `${r.attempt} ${hourOf(r.scheduledAt)}`)).toEqual(
      [1, 2, 3, 4].map((attempt) => `${attempt} 09:00`),
    );
    expect(await node.inspector.getTask('task')).toMatchObject({ state: 'failed' });
    run = () => {};
    expect(await node.runAndWait('task')).toMatchObject({ status: 'succeeded' });
  });

  it('ends with the next tick', async () => {
    let now = at('09:30');
    const policy = { retry: { attempts: 9, delay: '25m', factor: 1 } };
    const jobs = [{ name: 'job', when: '0 * * * *', policy, run: fail }];
    const node = await startNode(await database.create(), {
      jobs,
      timeZone: 'UTC',
      clock: () => now,
    });
    for (let round = 0; round < 4; round++) {
      now = await node.nextDueAt();
      await node.runNext();
    }

    expect((await history(node)).map((r) => `${hourOf(r.startedAt)} #${r.attempt}`)).toEqual([
      '10:00 #1',
      '10:25 #2',
      '10:50 #3',
      '11:00 #1',
    ]);
  });

  it("takes the call's policy before the handler's, and that before the defaults", async () => {
    const retry = (attempts) => ({ retry: { attempts, delay: 0 } });
    const node = await startNode(await database.create(), {
      clock: () => at('09:00'),
      defaults: retry(2),
      handlers: [
        { name: 'plain', run: fail },
        { name: 'own', policy: retry(3), run: fail },
      ],
    });
    await node.tasks.schedule(dueNow('defaults', 'plain'));
    await node.tasks.schedule(dueNow('handler', 'own'));
    await node.tasks.schedule(dueNow('call', 'own'), retry(4));
    await runDueAt(node);

    const attempts = async (name) => (await history(node, { name })).length;
    expect(await Promise.all(['defaults', 'handler', 'call'].map(attempts))).toEqual([2, 3, 4]);
  });
});

describeEachDatabase('a limit on a run', (database) => {
  async function withStubbornRun(policy) {
    const options = await database.create();
    const hold = deferred();
    const signals: AbortSignal[] = [];
    const run = ({ signal }) => signals.push(signal) === 1 && hold.promise;
    const jobs = [{ name: 'job', when: { fixedRate: 50 }, policy, run }];
    const [node] = await Promise.all([startNode(options, { jobs }), startNode(options, { jobs })]);
    await waitFor(() => signals[0]?.aborted);
    return { node, signals, release: hold.resolve };
  }

  it('timeout fails it, and keeps the lock until the handler returns', async () => {
    const { node, signals, release } = await withStubbornRun({ timeout: 100 });
    await databaseTime(node, Date.now() + 300);
    expect(signals).toHaveLength(1);
    release();

    expect(signals[0].reason.name).toBe('TimeoutError');
    const [failed] = await recorded(node, { status: 'failed' });
    expect(failed.error.message).toBe('the run took longer than its timeout of 100ms');
  });

  it('lockAtMostFor gives the lock up even so', async () => {
    const { node, release } = await withStubbornRun({ lockAtMostFor: 100 });
    await recorded(node, { status: 'succeeded' });
    release();

    expect(await history(node, { status: 'failed' })).toMatchObject([
      { error: { message: 'the run took longer than its lockAtMostFor of 100ms' } },
    ]);
  });

  it('abortRun reaches it on another node, and it is not tried again', async () => {
    const options = await database.create();
    const run = (_, { signal }) => once(signal, 'abort').then(() => signal.throwIfAborted());
    const handlers = [{ name: 'work', policy: { retry: { attempts: 3, delay: 0 } }, run }];
    await startNode(options, { handlers });
    const admin = await startNode(options, { runTasks: false });
    await admin.tasks.schedule(dueNow('task'));
    await waitFor(() => admin.controls.abortRun('task'));

    expect(await recorded(admin, {})).toMatchObject([{ error: { name: 'AbortError' } }]);
    expect(await admin.inspector.getTask('task')).toMatchObject({ state: 'failed' });
  });
});

describeEachDatabase('recover', (database) => {
  const never = () => new Promise(() => {});

  it.each([
    ['a recurring task', { fixedRate: '1h' }, {}, ['lost 1']],
    [
      'a recurring task with recover',
      { fixedRate: '1h' },
      { recover: true },
      ['lost 1', 'succeeded 2'],
    ],
    ['a one-off', { delay: 0 }, {}, ['lost 1', 'succeeded 2']],
    ['a one-off without recover', { delay: 0 }, { recover: false }, ['lost 1']],
  ])('after the loss of %s', async (_, when, policy, expected) => {
    const options = await database.create();
    const started = deferred();
    const hang = () => (started.resolve(), never());
    const doomed = await startNode(options, {
      handlers: [{ name: 'work', run: hang }],
      lease: 300,
      shutdownTimeout: 0,
    });
    await doomed.tasks.schedule({ name: 'task', when, work: { handler: 'work' } }, policy);
    await started.promise;
    await crash(doomed);
    const node = await startNode(options, { handlers: [{ name: 'work', run: () => {} }] });
    const runs = await recorded(node, {}, expected.length);

    expect(runs.map(({ status, attempt }) => `${status} ${attempt}`)).toEqual(expected);
    expect(new Set(runs.map((run) => run.scheduledAt.getTime())).size).toBe(1);
    const { nextRunAt } = await node.inspector.getTask('task');
    expect(nextRunAt && nextRunAt - runs[0].scheduledAt).toBe('delay' in when ? null : 3_600_000);
  });

  it('ends after three losses', async () => {
    const options = await database.create();
    let starts = 0;
    const handlers = [{ name: 'work', run: () => (starts++, never()) }];
    const admin = await startNode(options, { runTasks: false });
    await admin.tasks.schedule(dueNow('task'));
    for (const count of [1, 2, 3]) {
      const node = await startNode(options, { handlers, lease: 300, shutdownTimeout: 0 });
      await waitFor(() => starts === count);
      await crash(node);
    }
    await startNode(options, { handlers });
    await recorded(admin, { status: 'lost' }, 3);

    expect(await admin.inspector.getTask('task')).toMatchObject({ state: 'failed' });
    expect(starts).toBe(3);
  });
});

describeEachDatabase('slots', (database) => {
  it('a node claims no more than it can start, and a job needs no slot', async () => {
    const hold = deferred();
    const started: string[] = [];
    const run = (_, { name }) => (started.push(name), hold.promise);
    let ticks = 0;
    const node = await startNode(await database.create(), {
      concurrency: 3,
      pools: { batch: 2 },
      jobs: [{ name: 'reminder', when: { fixedRate: 20 }, run: () => ticks++ }],
      handlers: [
        { name: 'work', run },
        { name: 'slow', policy: { pool: 'batch' }, run },
      ],
    });
    const entries = ['work', 'slow'].flatMap((handler) =>
      Array.from({ length: 50 }, (_, index) => dueNow(`${handler}-${index}`, handler)),
    );
    await node.tasks.scheduleMany(entries);
    await waitFor(() => started.length >= 5);
    const ticksBefore = ticks;
    await waitFor(() => ticks >= ticksBefore + 5);

    const { items } = await node.inspector.listTasks({ kind: 'stored', state: 'running' });
    expect(items.map(({ handler }) => handler)).toEqual(['slow', 'slow', 'work', 'work', 'work']);
    expect(started).toHaveLength(5);
    hold.resolve();
    await waitFor(() => started.length === 100);
  });

  it("one handler's backlog does not hold back another's task", async () => {
    const options = await database.create();
    const admin = await startNode(options, { runTasks: false });
    await admin.tasks.scheduleMany(
      Array.from({ length: 200 }, (_, n) => dueNow(`bulk-${n}`, 'bulk')),
    );
    await admin.tasks.schedule(dueNow('urgent', 'urgent'));
    const order: string[] = [];
    const handlers = ['bulk', 'urgent'].map((name) => ({ name, run: () => order.push(name) }));
    await startNode(options, { handlers, concurrency: 5 });
    await waitFor(() => order.includes('urgent'));

    expect(order.indexOf('urgent')).toBeLessThanOrEqual(5);
  });
});

describeEachDatabase('jitter', (database) => {
  it('delays the run and keeps the tick', async () => {
    let now = at('09:30');
    const names = ['a', 'b', 'c'];
    const job = { when: '0 * * * *', policy: { jitter: '10m' }, run: () => {} };
    const jobs = names.map((name) => ({ name, ...job }));
    const node = await startNode(await database.create(), {
      jobs,
      timeZone: 'UTC',
      clock: () => now,
    });
    while ((now = await node.nextDueAt()) <= at('10:10')) await node.runNext();

    const runs = await history(node);
    expect(runs.map((run) => hourOf(run.scheduledAt))).toEqual(['10:00', '10:00', '10:00']);
    expect(new Set(runs.map((run) => run.startedAt.getTime())).size).toBe(3);
  });
});
