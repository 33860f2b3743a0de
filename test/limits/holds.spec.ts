import { Injectable } from '@nestjs/common';
import { RetryAfterError, Scheduled } from 'nestjs-distributed-schedule';
import { dueNow, history, recorded, runDueAt, startNode } from '../engine/node.js';
import { timeline } from '../nest/app.js';
import { describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { backlog, heldRuns, openApp } from './limited-app.js';

const LIMITS = { limits: { partner: { concurrency: 5 } } };
const HANDLERS = { sync: { limit: 'partner' }, mail: {}, bill: {} };
const NOW = { delay: 0 };
const names = (runs) => runs.map(({ name }) => name).sort();

@Injectable()
class Jobs {
  @Scheduled({ name: 'report', cron: '0 * * * *' })
  report() {}

  @Scheduled({ name: 'other', cron: '0 * * * *' })
  other() {}
}

describeEachDatabase('a hold', (database) => {
  it('stops its scope and no more, until that scope is released', async () => {
    const { tasks, clock, scheduler } = await openApp(await database.create(), LIMITS, HANDLERS, [
      Jobs,
    ]);
    const since = clock.now;
    const ofAll = await scheduler.hold({ reason: ' Incident 7 ', by: 'on-call' });
    for (const scope of [{ limit: 'partner' }, { handler: 'mail' }, { handler: 'report' }]) {
      await scheduler.hold(scope);
    }
    for (const handler of Object.keys(HANDLERS))
      await tasks.scheduleOnce(handler, NOW, { handler });
    await tasks.scheduleOnce('function', NOW, () => {});
    await tasks.scheduleOnce('call', NOW, { handler: 'bill' }, { limit: 'partner', limitKey: 'a' });

    expect(await clock.advance('1h')).toEqual([]);
    expect(ofAll).toEqual({
      handler: null,
      limit: null,
      since,
      until: null,
      reason: 'Incident 7',
      by: 'on-call',
      ignoredBy: [],
      version: expect.any(String),
    });
    expect((await scheduler.getTask('bill'))!.blockedBy).toEqual({ type: 'hold', hold: ofAll });
    expect([await scheduler.release(), await scheduler.release()]).toEqual([true, false]);
    expect(names(await clock.advance(0))).toEqual(['bill', 'function', 'other']);
    expect((await scheduler.getTask('sync'))!.blockedBy).toMatchObject({
      hold: { limit: 'partner' },
    });
    expect(await scheduler.listLimits()).toMatchObject([{ held: true, waiting: 2 }]);

    const runs = [];
    for (const { handler, limit } of await scheduler.listHolds()) {
      await scheduler.release({ handler, limit });
      runs.push(names(await clock.advance(0)));
    }
    expect(runs).toEqual([['mail'], ['report'], ['call', 'sync']]);
    expect(await scheduler.listHolds()).toEqual([]);
  });

  it('drops no tick, however late', async () => {
    const { tasks, clock, scheduler } = await openApp(await database.create(), LIMITS, HANDLERS);
    for (const misfire of ['skip', 'fire-once', 'fire-all'] as const) {
      await tasks.scheduleTask(misfire, { cron: '0 * * * *' }, { handler: 'bill' }, { misfire });
    }
    await scheduler.hold({ until: { delay: '150m' } });

    const ran = (await clock.advance('170m')).filter(({ status }) => status === 'succeeded');
    expect(new Set(timeline(ran).map((run) => run.split('@')[1]))).toEqual(new Set(['9000']));
    expect(ran.map((run) => `${run.name} ${run.scheduledAt.getUTCHours()}`).sort()).toEqual([
      'fire-all 1',
      'fire-all 2',
      'fire-once 2',
      'skip 2',
    ]);
  });

  it('has `fire-all` begin with the oldest of more than 1,000 ticks, and excuses no later downtime', async () => {
    let now = Date.UTC(2030, 0, 1);
    const job = (name: string, cron: string, misfire) => ({
      name,
      when: { cron },
      policy: { misfire },
      run() {},
    });
    const node = await startNode(await database.create(), {
      clock: () => now,
      jobs: [job('all', '* * * * * *', 'fire-all'), job('skip', '0 * * * *', 'skip')],
    });
    await node.holds.hold();
    now += 1_500_000;
    await node.holds.release();
    await node.runNext('all');
    now += 3_600_000;
    await node.runNext('skip');

    expect(await history(node)).toMatchObject([
      { name: 'all', status: 'succeeded', scheduledAt: new Date(Date.UTC(2030, 0, 1, 0, 0, 1)) },
      { name: 'skip', status: 'missed' },
    ]);
  });

  it('lets `runNow` through, and nothing else of that task', async () => {
    const { tasks, clock, scheduler, hooks } = await openApp(
      await database.create(),
      LIMITS,
      HANDLERS,
      [Jobs],
    );
    await tasks.scheduleMany(backlog('t', 100, clock.now), { limitKey: 'a' });
    await tasks.scheduleTask(
      'beside',
      { cron: '* * * * *' },
      { handler: 'mail' },
      { overlap: 'allow' },
    );
    await tasks.scheduleOnce(
      'flaky',
      NOW,
      { handler: 'bill', payload: 1 },
      { retry: { attempts: 2 } },
    );
    hooks.onRun = (payload) => payload && Promise.reject(new Error('down'));
    await scheduler.hold();
    await clock.advance('2h');
    for (const name of ['t50', 'beside', 'report', 'flaky']) await scheduler.runNow(name);

    expect(await scheduler.getTask('t50')).toMatchObject({ blockedBy: null, nextRunAt: clock.now });
    expect(names(await clock.advance('2h'))).toEqual(['beside', 'flaky', 'report', 't50']);
  });

  it('is listed by health, and its tasks are overdue only from its end', async () => {
    let now = Date.UTC(2030, 0, 1);
    const node = await startNode(await database.create(), {
      ...LIMITS,
      clock: () => now,
      lease: 100,
      jobs: [{ name: 'job', when: { cron: '1 0 * * *' }, policy: { limit: 'partner' }, run() {} }],
      handlers: [{ name: 'work', policy: { limit: 'partner' }, run() {} }],
    });
    const overdue: string[] = [];
    node.events.on('overdue', ({ name }) => overdue.push(name));
    await waitFor(() => node.cluster.membership.healthy.ms >= 100, 'the node to do maintenance');
    const problemsAfter = async (minutes: number) => {
      now += minutes * 60_000;
      await node.refresh();
      return names((await node.inspector.problems()).problems);
    };
    await node.tasks.schedule(dueNow('task'));
    await node.holds.hold({ limit: 'partner' });

    expect(await problemsAfter(60)).toEqual([]);
    await node.holds.release({ limit: 'partner' });
    expect([await problemsAfter(4), overdue]).toEqual([[], []]);
    expect([await problemsAfter(2), overdue.sort()]).toEqual([
      ['job', 'task'],
      ['job', 'task'],
    ]);
  });

  it('keeps the later end when its scope is held again', async () => {
    const { clock, scheduler } = await openApp(await database.create(), LIMITS, HANDLERS);
    const hold = (delay, reason) =>
      scheduler.hold({ limit: 'partner', until: delay && { delay }, reason });
    const first = await hold('10m', 'first');
    await clock.advance('1m');

    expect(await hold('1m', 'shorter')).toEqual(first);
    const endless = await hold(undefined, 'endless');
    expect(endless).toEqual({
      ...first,
      until: null,
      reason: 'endless',
      version: expect.any(String),
    });
    expect(await hold('1d', 'a day')).toEqual(endless);
    expect(await scheduler.health()).toMatchObject({ tasks: { healthy: true }, holds: [endless] });
  });

  it.each([false, true])(
    'can be set by a handler that then throws (transactional: %s)',
    async (transactional) => {
      const handlers = { sync: { limit: 'partner', transactional } };
      const { tasks, clock, scheduler, hooks } = await openApp(
        await database.create(),
        LIMITS,
        handlers,
      );
      hooks.onRun = async (_payload, { name, attempt }) => {
        if (name !== 't1' || attempt > 1) return;
        await scheduler.hold({ limit: 'partner', until: { delay: '30s' } });
        throw new RetryAfterError('30s');
      };
      await tasks.scheduleMany(backlog('t', 3, clock.now));

      expect(timeline(await clock.advance('1m'))).toEqual(['t0@0', 't1@0', 't2@30', 't1@30']);
    },
  );

  it.each([{}, { limit: 'partner' }])(
    'stops a node that has not heard of it (%j)',
    async (policy) => {
      const options = await database.create();
      const runs = heldRuns();
      const handlers = [
        { name: 'work', policy, run: runs.run },
        { name: 'other', run() {} },
      ];
      // The worker does not poll again, so only its claims can find the hold.
      const worker = await startNode(options, {
        ...LIMITS,
        handlers,
        concurrency: 1,
        pollInterval: '1h',
      });
      const operator = await startNode(options, { runTasks: false });
      await worker.tasks.scheduleMany(['a', 'b', 'c'].map((name) => dueNow(name)));
      await waitFor(() => runs.started.length === 1);
      await operator.holds.hold({ handler: 'work' });
      await worker.tasks.schedule(dueNow('unrelated', 'other'), { priority: 'low' });
      runs.endAll();

      await recorded(worker, { name: 'unrelated' });
      expect(runs.started).toHaveLength(1);
      expect(await worker.runDue()).toEqual({ succeeded: 0, failed: 0 });
      await operator.holds.release({ handler: 'work' });
      await worker.runDue();
      await recorded(worker, { status: 'succeeded' }, 4);
    },
  );

  it('makes `fireOnTick` wait, outlasts a restart, and ends by itself', async () => {
    const options = await database.create();
    const operator = await startNode(options, { runTasks: false });
    await operator.holds.hold();
    await operator.close();
    const jobs = [{ name: 'job', when: { cron: '0 0 1 1 *' }, run() {} }];
    const node = await startNode(options, { jobs, pollInterval: '1h' });
    const fired = node.jobs.job.fire();
    await waitFor(async () => (await node.inspector.getTask('job'))!.blockedBy);
    const { until } = await node.holds.hold({ handler: 'job', until: { delay: 500 } });
    await node.holds.release();
    await fired;

    const [{ startedAt }] = await history(node);
    expect(startedAt!.getTime()).toBeGreaterThanOrEqual(until!.getTime());
  });

  it('is apart for each namespace', async () => {
    const options = await database.create();
    const config = { clock: () => 1e12, handlers: [{ name: 'work', run() {} }] };
    await (await startNode(options, { ...config, namespace: 'other' })).holds.hold();
    const node = await startNode(options, config);
    await node.tasks.schedule(dueNow('task'));
    await runDueAt(node);

    expect(await history(node)).toHaveLength(1);
  });
});
