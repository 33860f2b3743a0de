import { describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { boot, call, history, SERVERS, stop, ticksRun, untilIdle } from './apps.js';
import {
  age,
  ageUntilTick,
  ago,
  aheadOfTick,
  daily,
  DAY,
  HOUR,
  monthly,
  query,
  twiceDaily,
} from './time.js';

jest.setTimeout(240_000);

const WORK = { handler: 'work' };

/** Checks that a task ran for this tick, and that nothing else ran or was recorded. */
async function expectOneRun(app, name, tick) {
  await untilIdle(app, name);
  expect(await history(app, name)).toEqual([{ status: 'succeeded', tick }]);
  expect(ticksRun([app], name)).toEqual([tick]);
}

describeEachDatabase(
  'a daily tick that fell into downtime',
  (database) => {
    const POLICIES = { default: undefined, 'fire-all': { misfire: 'fire-all' } };
    let tick;
    let app;

    beforeAll(async () => {
      const options = await database.create();
      tick = ago(2000);
      const cron = daily(tick);
      const before = { jobs: {}, atBoot: new Array() };
      const after = { jobs: {}, atBoot: new Array() };
      for (const [key, policy] of Object.entries(POLICIES)) {
        before.jobs[`cron:${key}`] = { cron, policy };
        after.jobs[`cron:${key}`] = { cron: twiceDaily(tick), policy };

        before.jobs[`zone:${key}`] = { cron, policy };
        after.jobs[`zone:${key}`] = { cron, policy, timeZone: 'Asia/Seoul' };

        before.jobs[`pause:${key}`] = after.jobs[`pause:${key}`] = { cron, policy };
        after.atBoot.push(['pauseTask', `pause:${key}`], ['resumeTask', `pause:${key}`]);

        before.atBoot.push(['scheduleTask', `reschedule:${key}`, cron, WORK, policy ?? {}]);
        after.atBoot.push(['rescheduleTask', `reschedule:${key}`, twiceDaily(tick)]);
      }
      await stop(await boot(options, 'before', before));
      await age(options, DAY);
      app = await boot(options, 'after', after);
    });

    afterAll(() => app?.kill());

    describe.each(Object.keys(POLICIES))('under the %s misfire policy', (key) => {
      it.each([
        ['the job comes back with another cron', 'cron', 12],
        ['the job comes back with another zone', 'zone', 15],
        ['the job is paused and resumed', 'pause', 24],
        ['rescheduleTask gives the task another cron', 'reschedule', 12],
      ])('runs once when %s', async (_, change, hoursToNextTick) => {
        const name = `${change}:${key}`;
        await expectOneRun(app, name, tick);
        const { nextRunAt } = await call(app, 'getTask', name);
        expect(Date.parse(nextRunAt)).toBe(tick + hoursToNextTick * HOUR);
      });
    });
  },
  [...SERVERS],
);

describeEachDatabase(
  'a monthly tick from 65 s before the cluster is back',
  (database) => {
    let tick;
    let app;

    beforeAll(async () => {
      const options = await database.create();
      tick = ago(65_000);
      const cron = monthly(tick);
      const jobs = { invoices: cron, punctual: { cron, threshold: 60_000 } };
      await stop(await boot(options, 'before', { jobs }));
      await ageUntilTick(options, 'invoices', tick);
      app = await boot(options, 'after', { jobs });
    });

    afterAll(() => app?.kill());

    it('runs once', () => expectOneRun(app, 'invoices', tick));

    it('is missed and logged where the @Cron has a threshold', async () => {
      await untilIdle(app, 'punctual');
      expect(await history(app, 'punctual')).toEqual([{ status: 'missed', tick }]);
      expect(ticksRun([app], 'punctual')).toEqual([]);
      await app.waitForOutput(`"punctual" missed its tick of ${new Date(tick).toISOString()}`);
    });
  },
  [...SERVERS],
);

describeEachDatabase(
  'a monthly tick inside a run that runNow asked for',
  (database) => {
    it('runs after that run', async () => {
      const { app, tick } = await aheadOfTick(async (tick) => {
        const config = { jobs: { invoices: monthly(tick) }, holds: ['invoices'] };
        const app = await boot(await database.create(), 'server', config);
        await call(app, 'runNow', 'invoices');
        await app.waitForMessage();
        return { app };
      });
      await waitFor(() => Date.now() > tick + 200, 'the tick to pass', 120_000);
      const [asked, ...others] = ticksRun([app], 'invoices');
      expect(others).toEqual([]);

      await app.request('release');
      await untilIdle(app, 'invoices');
      expect(await history(app, 'invoices')).toEqual([
        { status: 'succeeded', tick: asked },
        { status: 'succeeded', tick },
      ]);
      expect(ticksRun([app], 'invoices')).toEqual([asked, tick]);
    });
  },
  [...SERVERS],
);

describeEachDatabase('a @Cron whose date has passed', (database) => {
  it('is not logged as if it would run', async () => {
    const passed = new Date(ago(DAY));
    const jobs = { passed: { cron: passed }, coming: { cron: new Date(ago(-DAY)) } };
    const app = await boot(await database.create(), 'server', { jobs });
    await stop(app);

    expect(app.output).toContain('Job "coming" runs once per cluster');
    expect(app.output.match(/Job "passed".*/g)).toEqual([
      `Job "passed" will not run: its time, ${passed.toISOString()}, has passed`,
    ]);
    expect(app.messages).toEqual([]);
  });
});

describeEachDatabase(
  'after nine days of upkeep by a web process',
  (database) => {
    let options;
    let tick;
    let bonusAt;
    let firstBoot;

    const bootWithBonus = (label) =>
      boot(options, label, { atBoot: [['scheduleOnce', 'bonus', new Date(bonusAt), WORK]] });

    const isDone = async (app, name) => (await call(app, 'getTask', name)).state === 'done';

    /** Boots the process that an outside scheduler starts, and gives the ticks that it ran. */
    async function runBatch(moduleOptions) {
      const config = { kind: 'portless', options: moduleOptions, jobs: { report: monthly(tick) } };
      const batch = await boot(options, 'batch', config);
      await call(batch, 'runDue');
      await stop(batch);
      return ticksRun([batch], 'report');
    }

    // The upkeep comes round once a minute and after `runDue`, on a node that has been up for a lease.
    async function tidyUntil(condition) {
      const web = await boot(options, 'web', { options: { lease: 500 } });
      await waitFor(async () => {
        await call(web, 'runDue');
        return condition(web);
      }, `the upkeep to bring about ${condition}`);
      await stop(web);
    }

    beforeAll(async () => {
      options = await database.create();
      tick = bonusAt = ago(1000);
      // In turn, as the batch has the handler too, and would run the bonus if that were there.
      await runBatch({ runTasks: false });
      firstBoot = await bootWithBonus('day 0');
      await call(firstBoot, 'scheduleOnce', 'ordinary', { delay: 0 }, WORK);
      await waitFor(() => isDone(firstBoot, 'bonus'));
      await waitFor(() => isDone(firstBoot, 'ordinary'));
      await stop(firstBoot);

      const orphans = "SELECT 1 FROM scheduler_task WHERE name = 'report' AND expires_at > 0";
      await tidyUntil(async () => (await query(options, orphans)).length > 0);
      await age(options, 9 * DAY);
      bonusAt -= 9 * DAY;
      await tidyUntil(async (web) => (await call(web, 'getTask', 'ordinary')) === null);
    });

    it('a one-off that each boot schedules for a fixed date does not run again', async () => {
      const app = await bootWithBonus('day 9');
      await waitFor(() => isDone(app, 'bonus'));
      await stop(app);

      expect(ticksRun([firstBoot], 'bonus')).toHaveLength(1);
      expect(ticksRun([app], 'bonus')).toEqual([]);
    });

    it('a monthly job that only a runDue() process declares runs each month', async () => {
      for (const moduleOptions of [{ runTasks: false }, undefined]) {
        await ageUntilTick(options, 'report', tick);
        const web = await boot(options, 'web');
        expect(await runBatch(moduleOptions)).toEqual([tick]);
        await stop(web);
      }
    });
  },
  [...SERVERS],
);

describeEachDatabase(
  'beside the old release',
  (database) => {
    // By its default, the old release drops a tick that a slow boot has made a minute late.
    const jobsFor = (tick) => ({ report: { cron: daily(tick), policy: { misfire: 'fire-once' } } });
    const changeFor = (tick) => ['updateSchedule', 'report', { cronExpression: twiceDaily(tick) }];

    async function expectNothingOwed(app, tick) {
      expect(Date.parse((await untilIdle(app, 'report')).nextRunAt)).toBe(tick + 12 * HOUR);
      // A tick that the row still owed would become due again with this change.
      await call(app, 'resetSchedule', 'report');
      expect(Date.parse((await untilIdle(app, 'report')).nextRunAt)).toBe(tick + DAY);
      expect(await history(app, 'report')).toEqual([{ status: 'succeeded', tick }]);
    }

    it('a tick that an old node is running is not run again when a new node changes the schedule', async () => {
      const options = await database.create();
      const tick = ago(1000);
      const jobs = jobsFor(tick);
      await stop(await boot(options, 'first', { release: 'old', jobs }));
      await age(options, DAY);
      const old = await boot(options, 'old', { release: 'old', jobs, holds: ['report'] });
      await old.waitForMessage();

      const upgraded = await boot(options, 'upgraded', { jobs });
      expect(await call(upgraded, ...changeFor(tick))).toBe(true);
      await old.request('release');

      await expectNothingOwed(upgraded, tick);
      expect(ticksRun([old, upgraded], 'report')).toEqual([tick]);
    });

    it('a tick that a new node left owed runs once after a rollback, and not again after the next deploy', async () => {
      const options = await database.create();
      const tick = ago(1000);
      const jobs = jobsFor(tick);
      await stop(await boot(options, 'first', { jobs }));
      await age(options, DAY);
      const command = await boot(options, 'command', { kind: 'portless', jobs });
      expect(await call(command, ...changeFor(tick))).toBe(true);
      await stop(command);

      const rolledBack = await boot(options, 'rolled-back', { release: 'old', jobs });
      await expectOneRun(rolledBack, 'report', tick);
      await stop(rolledBack);

      const upgraded = await boot(options, 'upgraded', { jobs });
      await expectNothingOwed(upgraded, tick);
      expect(ticksRun([command, upgraded], 'report')).toEqual([]);
    });
  },
  [...SERVERS],
);
