import { InvalidTaskError } from 'nestjs-distributed-schedule';
import { history, recorded, runDueAt, startNode } from '../engine/node.js';
import { describeEachDatabase, sqlite } from '../support/databases.js';
import { deferred } from '../support/wait.js';
import { BILL, days, openBilling } from './billing-app.js';

const DAILY = '0 9 * * *';
const LAST_WEEK = { from: '2026-12-28', to: '2026-12-31' };

describeEachDatabase('a backfill', (database) => {
  it('runs past ticks oldest first, each with its own retries, and the regular ones between', async () => {
    const { tasks, clock, scheduler, billing } = await openBilling(await database.create());
    billing.onRun = ({ scheduledAt, attempt }) =>
      scheduledAt.getUTCDate() > 28 && attempt < 2 && Promise.reject(new Error('down'));
    await tasks.scheduleTask('report', DAILY, BILL, { retry: { attempts: 2, delay: '4h' } });
    expect(await scheduler.backfill('report', { from: '2026-12-30', to: '2026-12-31' })).toBe(2);
    expect(await scheduler.backfill('report', LAST_WEEK)).toBe(2);
    expect((await scheduler.getTask('report')).backfill).toEqual({
      remaining: 4,
      nextTick: new Date('2026-12-28T09:00Z'),
      lastTick: new Date('2026-12-31T09:00Z'),
    });

    expect(days(await clock.advance('1d'))).toBe(
      '12-28 12-29:failed 12-29 12-30:failed 12-30 12-31:failed 01-01 12-31',
    );
    expect(await scheduler.getTask('report')).toMatchObject({
      backfill: null,
      nextRunAt: new Date('2027-01-02T09:00Z'),
    });
  });

  it('leaves out what has succeeded, and refuses to guess where history has gone', async () => {
    const { tasks, clock, scheduler, billing } = await openBilling(await database.create());
    billing.onRun = ({ scheduledAt }) =>
      scheduledAt.getUTCDate() === 2 && Promise.reject(new Error('down'));
    await tasks.scheduleTask('report', DAILY, BILL);
    await clock.advance('3d');
    billing.onRun = () => {};
    const range = { from: '2026-12-31', to: '2027-01-03', skipSucceeded: true };
    expect(await scheduler.backfill('report', range)).toBe(2);
    expect(days(await clock.advance(0))).toBe('12-31 01-02');
    expect(await scheduler.backfill('report', range)).toBe(0);

    await clock.advance('20d');
    await expect(scheduler.backfill('report', range)).rejects.toThrow(
      'history does not tell whether the tick of 2027-01-03T09:00:00.000Z succeeded',
    );
    expect(
      await scheduler.backfill('report', { ...range, from: '2027-01-12', to: clock.now }),
    ).toBe(0);
  });

  it('takes 10,000 ticks, waits while its task is paused, and can be cancelled', async () => {
    const { tasks, clock, scheduler } = await openBilling(await database.create());
    await tasks.scheduleTask('report', '0 9,10,12 * * *', BILL);
    await scheduler.pauseTask('report');
    const range = { from: '2017-11-15T11:00', to: '2026-12-31' };
    expect(await scheduler.backfill('report', range)).toBe(10_000);
    await expect(
      scheduler.backfill('report', { from: '2000-01-01', to: '2000-01-01' }),
    ).rejects.toThrow('10000 are queued');
    expect(await clock.advance('1h')).toEqual([]);
    expect(await scheduler.cancelBackfill('report')).toBe(10_000);
    await scheduler.resumeTask('report');
    expect(await clock.advance('1h')).toEqual([]);
    expect((await scheduler.listRuns()).items).toMatchObject([
      { status: 'skipped', ticks: 10_000 },
    ]);
  });
});

describe('a backfill', () => {
  it('keeps to the bounds and the calendar, also of a task that is done', async () => {
    const { tasks, clock, scheduler, stateOf } = await openBilling();
    const when = {
      every: { months: 1 },
      startAt: '2026-01-31',
      times: 3,
      calendar: 'bank',
      onHoliday: 'next',
    } as const;
    await tasks.scheduleTask('plan', when, BILL);
    expect(await stateOf('plan')).toBe('done');
    expect(await scheduler.backfill('plan', { from: '2020-01-01', to: clock.now })).toBe(3);
    expect(days(await clock.advance(0))).toBe('02-02 03-02 03-31');
    expect(await stateOf('plan')).toBe('done');
  });

  it("reads days in the task's zone, includes both ends, and keeps the phase of a rate", async () => {
    const { tasks, clock, scheduler } = await openBilling();
    await tasks.scheduleTask('seoul', { cron: '0 0 * * *', timeZone: 'Asia/Seoul' }, BILL);
    await tasks.scheduleTask('rate', { fixedRate: '2d', initialDelay: '1d' }, BILL);
    await scheduler.backfill('seoul', { from: '2026-12-30', to: '2027-01-01' });
    await scheduler.backfill('rate', { from: new Date('2026-12-27'), to: new Date('2026-12-31') });
    await clock.advance(0);
    expect(days(clock.listRuns('seoul'))).toBe('12-29 12-30 12-31');
    expect(days(clock.listRuns('rate'))).toBe('12-27 12-29 12-31');
  });

  it("reads the days of a rate, which has no zone, in the module's", async () => {
    const { tasks, clock, scheduler } = await openBilling(undefined, { timeZone: '-05:00' });
    await tasks.scheduleTask('rate', { fixedRate: '1d', initialDelay: '1d' }, BILL);
    await scheduler.backfill('rate', { from: '2026-12-28', to: '2026-12-28' });
    expect(days(await clock.advance(0))).toBe('12-29');
  });

  it('leaves out a tick that waits for its retry', async () => {
    const { tasks, clock, scheduler, billing } = await openBilling();
    billing.onRun = ({ attempt }) => attempt < 2 && Promise.reject(new Error('down'));
    await tasks.scheduleTask('report', DAILY, BILL, { retry: { attempts: 2, delay: '4h' } });
    await clock.advance('10h');
    expect(await scheduler.backfill('report', { from: '2027-01-01', to: '2027-01-01' })).toBe(0);
  });

  it('goes on under another schedule, and ends when its task is turned off', async () => {
    const { tasks, clock, scheduler, billing } = await openBilling();
    const changes = { 28: '0 10 * * *', 29: '-' };
    billing.onRun = ({ scheduledAt }) =>
      scheduler.updateSchedule('report', { cronExpression: changes[scheduledAt.getUTCDate()] });
    await tasks.scheduleTask('report', DAILY, BILL);
    await scheduler.backfill('report', LAST_WEEK);
    expect(days(await clock.advance('2d'))).toBe('12-28 12-30:skipped 12-29');
  });

  it('that is queued again while its cancelled run lasts loses no tick', async () => {
    const { tasks, clock, scheduler, billing } = await openBilling();
    billing.onRun = async () => {
      billing.onRun = () => {};
      await scheduler.cancelBackfill('report');
      await scheduler.backfill('report', { from: '2026-12-28', to: '2026-12-29' });
    };
    await tasks.scheduleTask('report', DAILY, BILL);
    await scheduler.backfill('report', LAST_WEEK);
    expect(days(await clock.advance('1s'))).toBe('12-29:skipped 12-28 12-29');
  });

  it.each([
    ['report', { from: '2026-12-28', to: '2027-01-02' }, 'to "2027-01-02" is in the future'],
    ['report', { from: '2028-01-01', to: '2028-01-02' }, 'from "2028-01-01" is in the future'],
    [
      'report',
      { from: '2026-12-28', to: '2026-12-27' },
      'to "2026-12-27" is before from "2026-12-28"',
    ],
    ['report', { from: '03/04/2026', to: '2026-12-27' }, 'invalid from "03/04/2026"'],
    ['report', { from: '2026-12-28' }, 'invalid to undefined'],
    ['report', { ...LAST_WEEK, skipSucceeded: 'yes' }, 'must be true or false'],
    ['report', { ...LAST_WEEK, skipSucceeded: true }, "needs history.keep 'all'"],
    ['often', { from: '1970-01-01', to: '2026-12-31' }, 'up to 10000 ticks, and there are more'],
    ['delay', LAST_WEEK, 'only a cron, every or fixedRate has past ticks'],
    ['once', LAST_WEEK, 'only a cron, every or fixedRate has past ticks'],
    ['nobody', LAST_WEEK, 'no such task'],
  ])('of %s for %j is refused', async (name, range: any, message) => {
    const { tasks, scheduler } = await openBilling(undefined, { history: { keep: 'failures' } });
    const schedules = {
      report: DAILY,
      often: '* * * * * *',
      delay: { fixedDelay: '1h' },
      once: { delay: '1h' },
    };
    await tasks.scheduleMany(
      Object.entries(schedules).map(([it, when]) => ({ name: it, when, work: BILL })),
    );
    const error = await scheduler.backfill(name, range).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InvalidTaskError);
    expect(error.message).toContain(`Task "${name}": `);
    expect(error.message).toContain(message);
    expect((await scheduler.getTask(name))?.backfill ?? null).toBeNull();
  });
});

describe('a long run of a backfill', () => {
  const START = Date.parse('2027-01-01T00:00:30Z');
  const range = { from: new Date(START - 120_000), to: new Date(START) };
  const minutesOf = (runs) =>
    runs.map(({ scheduledAt, status }) => `${scheduledAt.getUTCMinutes()} ${status}`);

  it.each([{}, { misfire: 'skip' }, { overlap: 'allow' }] as const)(
    'drops none of the regular ticks inside it under %j',
    async (policy) => {
      let now = START;
      const run = ({ scheduledAt }) => void (now += +scheduledAt < START ? 180_000 : 0);
      const node = await startNode(await sqlite.create(), {
        clock: () => now,
        jobs: [{ name: 'job', when: '* * * * *', policy, run }],
      });
      await node.backfills.queue('job', range);
      await runDueAt(node);
      const expected = [59, 1, 2, 3, 0, 4, 5, 6].map((minute) => `${minute} succeeded`);
      expect(minutesOf(await history(node)).sort()).toEqual(expected.sort());
    },
  );

  it('is finished by one runDue', async () => {
    const jobs = [{ name: 'job', when: '@yearly', run: () => {} }];
    const node = await startNode(await sqlite.create(), { runTasks: false, jobs });
    await node.backfills.queue('job', { from: '2020-01-01', to: '2024-06-01' });
    expect(await node.runDue()).toEqual({ succeeded: 5, failed: 0 });
  });

  it('keeps its tick in front when older ones are queued', async () => {
    const [started, gate] = [deferred(), deferred()];
    const run = () => (started.resolve(), gate.promise);
    const node = await startNode(await sqlite.create(), {
      jobs: [{ name: 'job', when: { cron: '@yearly', timeZone: 'UTC' }, run }],
    });
    await node.backfills.queue('job', { from: '2023-01-01', to: '2024-06-01' });
    await started.promise;
    expect(await node.backfills.queue('job', { from: '2021-01-01', to: '2024-06-01' })).toBe(2);
    gate.resolve();
    const runs = await recorded(node, { status: 'succeeded' }, 4);
    expect(runs.map(({ scheduledAt }) => scheduledAt.getUTCFullYear())).toEqual([
      2023, 2021, 2022, 2024,
    ]);
  });
});
