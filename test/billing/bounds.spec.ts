import { Injectable } from '@nestjs/common';
import { OnEveryNode, Scheduled, SchedulingConfigurer } from 'nestjs-distributed-schedule';
import { describeEachDatabase } from '../support/databases.js';
import { BILL, days, openBilling } from './billing-app.js';

const MONTHLY = { every: { months: 1 }, startAt: '2027-01-31T09:00' };

describeEachDatabase('a schedule with bounds', (database) => {
  it('bills twelve months although one fails, and is then done for good', async () => {
    const { tasks, clock, billing, scheduler, stateOf } = await openBilling(
      await database.create(),
    );
    const when = { ...MONTHLY, timeZone: 'Europe/Berlin', times: 12 };
    billing.onRun = ({ scheduledAt }) => {
      if (scheduledAt.getUTCMonth() === 2) throw new Error('the card was declined');
    };
    await tasks.scheduleTask('plan', when, BILL);
    expect((await scheduler.getTask('plan')).schedule).toEqual({
      type: 'every',
      description: 'Every month from 2027-01-31 09:00, 12 times',
      every: { months: 1 },
      timeZone: 'Europe/Berlin',
      startAt: new Date('2027-01-31T08:00Z'),
      times: 12,
    });

    expect(days(await clock.advanceTo('2028-01-02'))).toBe(
      '01-31 02-28 03-31:failed 04-30 05-31 06-30 07-31 08-31 09-30 10-31 11-30 12-31',
    );
    expect(await stateOf('plan')).toBe('done');
    expect(await tasks.getActiveTaskIds()).toEqual([]);
    expect(await tasks.scheduleTask('plan', when, BILL)).toBe('unchanged');
    expect(await clock.advance('60d')).toEqual([]);
    expect(await stateOf('plan')).toBeUndefined();
    await tasks.scheduleTask('plan', when, BILL);
    expect(await stateOf('plan')).toBe('done');
    expect(await clock.advance('60d')).toEqual([]);
  });

  it('runs no job again at a boot, and counts the ticks that were missed', async () => {
    @Injectable()
    class Jobs {
      @Scheduled({ name: 'trial', cron: '0 9 * * *', startAt: '2027-01-02', times: 4 })
      trial() {}
    }
    const options = await database.create();
    const bootAt = async (now, until) => {
      const { app, clock, stateOf } = await openBilling(options, { now }, [Jobs]);
      const result = [days(await clock.advanceTo(until)), await stateOf('trial')];
      await app.close();
      return result;
    };
    expect(await bootAt('2027-01-01', '2027-01-03')).toEqual(['01-02', 'scheduled']);
    expect(await bootAt('2027-01-09', '2027-01-10')).toEqual(['01-03:missed 01-05', 'done']);
    expect(await bootAt('2027-01-11', '2027-03-01')).toEqual(['', 'done']);
  });
});

describe('a schedule with bounds', () => {
  it('anchors on a past startAt, and runs one that is now', async () => {
    const { tasks, clock } = await openBilling();
    await tasks.scheduleTask('old', { ...MONTHLY, startAt: '2026-10-31T09:00', times: 5 }, BILL);
    await tasks.scheduleTask('now', { every: { years: 1 }, startAt: clock.now }, BILL);
    expect(days(await clock.advanceTo('2027-06-01'))).toBe('01-01 01-31 02-28');
  });

  it.each([
    [{ cron: '0 9 * * *', endAt: '2027-01-02' }, '01-01 01-02'],
    [{ fixedRate: '2d', startAt: '2026-12-29', times: 4 }, '01-02 01-04'],
    [{ fixedRate: '2d', endAt: '2027-01-05' }, '01-01 01-03 01-05'],
    [{ fixedDelay: '2d', startAt: '2027-01-03', times: 2 }, '01-03 01-05'],
    [{ fixedDelay: '2d', startAt: '2020-01-01', endAt: '2027-01-04' }, '01-01 01-03'],
    [{ every: { weeks: 2 }, startAt: '2027-01-04T09:00', endAt: '2027-01-18' }, '01-04 01-18'],
  ])(
    'ends %j, and runs nothing when it is registered again weeks later',
    async (when, expected) => {
      const { tasks, clock, stateOf } = await openBilling();
      await tasks.scheduleTask('plan', when, BILL);
      expect(days(await clock.advanceTo('2027-01-19'))).toBe(expected);
      await clock.advance('30d');
      await tasks.scheduleTask('plan', when, BILL);
      expect(await clock.advance('5d')).toEqual([]);
      expect(await stateOf('plan')).toBe('done');
    },
  );

  it('retries its last tick before it is done', async () => {
    const { tasks, clock, billing, stateOf } = await openBilling();
    billing.onRun = ({ attempt }) => attempt < 2 && Promise.reject(new Error('declined'));
    await tasks.scheduleTask('plan', { ...MONTHLY, times: 1 }, BILL, {
      retry: { attempts: 2, delay: '2d' },
    });
    await clock.advanceTo('2027-02-01');
    expect(await stateOf('plan')).toBe('scheduled');
    expect(days(await clock.advance('2d'))).toBe('01-31');
    expect(await stateOf('plan')).toBe('done');
  });

  it("runs the last tick of a function under overlap: 'allow'", async () => {
    const { tasks, clock, stateOf } = await openBilling();
    await tasks.scheduleTask('plan', { ...MONTHLY, times: 2 }, () => {}, { overlap: 'allow' });
    expect(days(await clock.advanceTo('2027-03-01'))).toBe('01-31 02-28');
    expect(await stateOf('plan')).toBe('done');
  });

  it.each([
    ['2027-01-01', 'scheduled'],
    ['2027-01-02', 'done'],
  ])(
    "can be paused while a retry waits under overlap: 'allow', with the end %s",
    async (endAt, state) => {
      const { tasks, clock, scheduler, billing, stateOf } = await openBilling();
      billing.onRun = ({ scheduledAt }) =>
        scheduledAt.getUTCDate() === 1 && Promise.reject(new Error('declined'));
      const policy = { overlap: 'allow', retry: { attempts: 2, delay: '3d' } } as const;
      await tasks.scheduleTask('plan', { cron: '0 9 * * *', endAt }, BILL, policy);
      await clock.advance('2d');
      expect(await stateOf('plan')).toBe(state);
      expect(await scheduler.pauseTask('plan')).toBe(true);
      expect(await clock.advance('3d')).toEqual([]);
    },
  );

  it('counts the ticks of a pause, and no runNow', async () => {
    const { tasks, clock, scheduler } = await openBilling();
    await tasks.scheduleTask('plan', { ...MONTHLY, times: 3 }, BILL);
    await clock.run('plan');
    await scheduler.pauseTask('plan');
    await clock.advanceTo('2027-02-10');
    await scheduler.resumeTask('plan');
    expect(days(await clock.advanceTo('2027-07-01'))).toBe('02-28 03-31');
  });

  it('is done when a pause has outlasted it', async () => {
    const { tasks, clock, scheduler, stateOf } = await openBilling();
    await tasks.scheduleTask('plan', { ...MONTHLY, times: 2 }, BILL);
    await scheduler.pauseTask('plan');
    await clock.advanceTo('2027-07-01');
    await scheduler.resumeTask('plan');
    expect((await scheduler.listRuns()).items).toMatchObject([{ status: 'skipped', ticks: 2 }]);
    expect(await stateOf('plan')).toBe('done');
  });

  it('goes on when its end is put off, also after it was done', async () => {
    const { tasks, clock, stateOf } = await openBilling();
    await tasks.scheduleTask('plan', { ...MONTHLY, times: 1 }, BILL);
    await clock.advanceTo('2027-02-02');
    expect(await tasks.rescheduleTask('plan', { ...MONTHLY, times: 2 })).toBe(true);
    await clock.advanceTo('2027-02-10');
    await tasks.scheduleTask('plan', { ...MONTHLY, times: 3 }, BILL);
    expect(days(await clock.advanceTo('2027-04-02'))).toBe('02-28 03-31');
    expect(await tasks.cancelTask('plan')).toBe(true);
    expect(await stateOf('plan')).toBeUndefined();
  });

  it("keeps its bounds and its count under an operator's cron", async () => {
    const { tasks, clock, scheduler } = await openBilling();
    await tasks.scheduleTask('plan', { ...MONTHLY, times: 3 }, BILL);
    await clock.advanceTo('2027-02-10');
    await scheduler.updateSchedule('plan', { cronExpression: '0 9 * * *' });
    expect((await scheduler.getTask('plan')).schedule).toMatchObject({ type: 'cron', times: 3 });
    expect(days(await clock.advanceTo('2027-02-15'))).toBe('02-10 02-11');
  });

  it("follows an operator's zone", async () => {
    const { tasks, scheduler, nextRun } = await openBilling();
    await tasks.scheduleTask('plan', MONTHLY, BILL);
    await scheduler.updateSchedule('plan', { timeZone: 'Asia/Seoul' });
    expect(await nextRun('plan')).toBe('01-31T00:00');
    expect((await scheduler.getTask('plan')).source).toBe('table');
  });

  it('works from a trigger, with placeholders, and on every node', async () => {
    @Injectable()
    @SchedulingConfigurer()
    class Jobs {
      @Scheduled({ name: 'filled', cron: '0 9 * * *', startAt: '${NO_START:2027-01-02}', times: 1 })
      filled() {}

      @OnEveryNode()
      @Scheduled({ name: 'local', every: { days: 2 }, startAt: '2026-12-30T10:00', times: 3 })
      local() {}

      configureTasks(registrar) {
        const when = { ...MONTHLY, calendar: 'bank', onHoliday: 'previous', times: 1 };
        registrar.addTriggerTask(
          'triggered',
          () => {},
          () => when,
        );
      }
    }
    const { clock } = await openBilling(undefined, {}, [Jobs]);
    await clock.advanceTo('2027-04-01');
    expect(['filled', 'local', 'triggered'].map((name) => days(clock.listRuns(name)))).toEqual([
      '01-02',
      '01-01 01-03',
      '01-29',
    ]);
  });
});

describe('a one-off on the wall clock', () => {
  it("runs at that time in its zone, or in the module's", async () => {
    const { tasks, clock } = await openBilling(undefined, { timeZone: 'Asia/Seoul' });
    await tasks.scheduleOnce('a', { at: '2027-03-01T09:00', timeZone: 'Europe/Berlin' }, BILL);
    await tasks.scheduleOnce('b', { at: '2027-03-01' }, BILL);
    expect((await clock.advanceTo('2027-04-01')).map(({ ranAt }) => ranAt)).toEqual([
      new Date('2027-02-28T15:00Z'),
      new Date('2027-03-01T08:00Z'),
    ]);
  });
});
