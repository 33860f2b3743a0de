import { Injectable } from '@nestjs/common';
import { Scheduled } from 'nestjs-distributed-schedule';
import { DataSource } from 'typeorm';
import { history, runDueAt, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { BILL, days, openBilling } from './billing-app.js';
import { addDays } from './day-by-day.js';

/** 31 January 2027 is a Sunday. */
const PAYOUT = { cron: '0 9 L * *', calendar: 'bank', onHoliday: 'previous' } as const;

const insert = (day: string, calendar = 'bank', working = false) =>
  `INSERT INTO scheduler_calendar (calendar, day${working ? ', working' : ''})
   VALUES ('${calendar}', '${day}'${working ? ', true' : ''})`;

describeEachDatabase('a calendar', (database) => {
  it("has the operators' rows on top of the app's side, and moves waiting ticks", async () => {
    const { tasks, clock, scheduler, sql, nextRun } = await openBilling(await database.create());
    await tasks.scheduleTask('payout', PAYOUT, BILL);
    expect(await nextRun('payout')).toBe('01-29T09:00');

    await sql(insert(' 2027-01-29 ', ' Bank'));
    await clock.advance(0);
    expect(await nextRun('payout')).toBe('01-28T09:00');

    await scheduler.setCalendar('bank', { holidays: ['2027-01-28', '2027-01-27'] });
    await sql(insert('2027-01-27', 'bank', true));
    expect(await scheduler.listCalendars()).toEqual([
      {
        name: 'bank',
        weekend: ['SAT', 'SUN'],
        holidays: ['2027-01-28', '2027-01-29'],
        workdays: [],
        overrides: [
          { day: '2027-01-27', working: true },
          { day: '2027-01-29', working: false },
        ],
        errors: [],
      },
    ]);
    expect(days(await clock.advanceTo('2027-02-01'))).toBe('01-27');

    await sql(insert('2027-02-28', 'bank', true));
    await clock.advance(0);
    expect(await nextRun('payout')).toBe('02-28T09:00');
    await sql('DELETE FROM scheduler_calendar');
    await clock.advance(0);
    expect(await nextRun('payout')).toBe('02-26T09:00');

    await clock.advance('2d');
    expect(await sql('SELECT name FROM scheduler_calendar_version')).toEqual([{ name: 'bank' }]);
  });

  it('may come from the table alone, and is reported for a row that is no day', async () => {
    const { tasks, sql, nextRun, problems, scheduler } = await openBilling(await database.create());
    await sql(insert('2027-01-29', 'ops'));
    await sql(insert('03/04/2027', 'ops'));
    await tasks.scheduleTask('payout', { ...PAYOUT, calendar: 'ops' }, BILL);
    expect(await nextRun('payout')).toBe('01-28T09:00');
    expect((await scheduler.getCalendar('ops')).holidays).toEqual(['2027-01-29']);
    expect(await problems()).toEqual([
      {
        name: 'ops',
        kind: null,
        problem: 'calendar',
        message: expect.stringContaining('"03/04/2027"'),
      },
    ]);
  });

  it('keeps what setCalendar stored through a boot, until the code changes', async () => {
    const options = await database.create();
    const holidaysAfterBoot = async (holidays, then = async (_scheduler) => {}) => {
      const { app, scheduler } = await openBilling(options, { calendars: { bank: { holidays } } });
      const found = (await scheduler.getCalendar('bank')).holidays;
      await then(scheduler);
      await app.close();
      return found;
    };
    const set = (scheduler) => scheduler.setCalendar('bank', { holidays: ['2027-05-05'] });
    expect(await holidaysAfterBoot(['2027-01-01'], set)).toEqual(['2027-01-01']);
    expect(await holidaysAfterBoot(['2027-01-01'])).toEqual(['2027-05-05']);
    expect(await holidaysAfterBoot(['2027-01-02'])).toEqual(['2027-01-02']);
  });

  it('holds 20,000 days, and moves more tasks than one transaction takes', async () => {
    const { tasks, clock, scheduler, sql, problems } = await openBilling(await database.create());
    const entries = Array.from({ length: 250 }, (_, n) => ({
      name: `t${n}`,
      when: PAYOUT,
      work: BILL,
    }));
    await tasks.scheduleMany(entries);
    const holidays = Array.from({ length: 20_000 }, (_, n) => addDays('2027-01-29', 7 * n));
    await scheduler.setCalendar('bank', { holidays });
    await clock.advance(0);
    const dueTimes = async () =>
      (await sql('SELECT DISTINCT due_at FROM scheduler_task')).map(
        ({ due_at }) => new Date(+due_at),
      );
    expect(await dueTimes()).toEqual([new Date('2027-01-28T09:00Z')]);

    await sql(insert('2027-01-28'));
    await clock.advance(0);
    expect(await dueTimes()).toEqual([new Date('2027-01-28T09:00Z')]);
    expect(await problems()).toMatchObject([
      { message: expect.stringContaining('up to 20000 days, got 20001') },
    ]);
  });

  it('is reported once it has run out, or leaves a task no day', async () => {
    const calendars = { bank: { holidays: ['2027-05-05'] }, unused: { holidays: ['2020-01-01'] } };
    const { tasks, clock, scheduler, problems } = await openBilling(await database.create(), {
      calendars,
      now: '2027-12-01',
    });
    await tasks.scheduleTask('payout', PAYOUT, BILL);
    await tasks.scheduleTask(
      'weekly',
      { cron: '0 9 * * FRI', calendar: 'bank', startAt: '2027-12-31' },
      BILL,
    );
    expect(await problems()).toEqual([]);
    await clock.advanceTo('2028-01-01');
    expect(await problems()).toMatchObject([
      {
        name: 'bank',
        message: expect.stringContaining(
          'no holidays in 2028, the year of the next tick of "payout"',
        ),
      },
    ]);
    await scheduler.setCalendar('bank', { weekend: ['FRI'] });
    await clock.advance(0);
    expect(await problems()).toMatchObject([
      { message: expect.stringContaining('leaves "weekly" no day') },
    ]);
    await scheduler.setCalendar('bank', {});
    expect(days(await clock.advance('7d'))).toBe('01-07');
    expect(await problems()).toEqual([]);
  });
});

describeEachDatabase(
  "a calendar and the caller's transaction",
  (database) => {
    it('moves a task that was stored under the old days, and one that was locked', async () => {
      const { app, tasks, clock, scheduler, nextRun } = await openBilling(await database.create());
      await tasks.scheduleTask('locked', PAYOUT, BILL);
      await app.get(DataSource).transaction(async (manager) => {
        await tasks.scheduleTask('new', PAYOUT, BILL, { manager });
        await tasks.scheduleTask('locked', PAYOUT, BILL, { manager });
        await scheduler.setCalendar('bank', { holidays: ['2027-01-29'] });
        await scheduler.setCalendar('later', { holidays: ['2027-01-29'] });
        await tasks.scheduleTask('later', { ...PAYOUT, calendar: 'later' }, BILL, { manager });
      });
      await clock.advance(0);
      for (const name of ['new', 'locked', 'later'])
        expect(await nextRun(name)).toBe('01-28T09:00');
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);

describe('a changed calendar', () => {
  it.each([PAYOUT, { cron: '0 9 * * *', calendar: 'bank', businessDay: -1 }])(
    "runs a tick of %j at once that it moves into the past, even under misfire: 'skip'",
    async (when) => {
      const { tasks, clock, scheduler } = await openBilling(undefined, {
        now: '2027-01-29T08:00Z',
      });
      await tasks.scheduleTask('payout', when, BILL, { misfire: 'skip' });
      await scheduler.setCalendar('bank', { holidays: ['2027-01-29'] });
      expect(await clock.advance(0)).toMatchObject([
        { status: 'succeeded', scheduledAt: new Date('2027-01-28T09:00Z'), ranAt: clock.now },
      ]);
      await scheduler.setCalendar('bank', {});
      expect(days(await clock.advanceTo('2027-03-01'))).toBe('02-26');
    },
  );

  it.each([PAYOUT, { cron: '0 9 * * *', calendar: 'bank', businessDay: -1 }])(
    'does not run a tick of %j again on its new day, also if it changes during the run',
    async (when) => {
      const { tasks, clock, scheduler, billing } = await openBilling();
      await tasks.scheduleTask('payout', when, BILL);
      billing.onRun = () => scheduler.setCalendar('bank', { workdays: ['2027-01-30'] });
      expect(days(await clock.advanceTo('2027-01-29T12:00Z'))).toBe('01-29');
      await tasks.rescheduleTask('payout', { ...when, endAt: '2027-12-31' });
      expect(days(await clock.advanceTo('2027-03-01'))).toBe('02-26');
    },
  );

  it('neither runs nor counts a skipped tick when past holidays are left out', async () => {
    const calendars = { bank: { holidays: ['2027-01-04'] } };
    const { tasks, clock, scheduler } = await openBilling(undefined, { calendars });
    await tasks.scheduleTask(
      'daily',
      { every: { days: 1 }, startAt: '2027-01-01T09:00', times: 3, calendar: 'bank' },
      BILL,
    );
    await clock.advanceTo('2027-01-04T12:00Z');
    await scheduler.setCalendar('bank', {});
    await clock.advance('7d');
    expect(days(clock.listRuns())).toBe('01-01 01-05 01-06');
  });

  it('moves a job and a paused task, and leaves an initialDelay in force', async () => {
    @Injectable()
    class Jobs {
      @Scheduled({ name: 'job', ...PAYOUT })
      job() {}
    }
    const { tasks, clock, scheduler, nextRun } = await openBilling(undefined, {}, [Jobs]);
    await tasks.scheduleTask('paused', PAYOUT, BILL);
    await tasks.scheduleTask(
      'delayed',
      { cron: '0 9 * * *', calendar: 'bank', initialDelay: '10d' },
      BILL,
    );
    await scheduler.pauseTask('paused');
    await scheduler.setCalendar('bank', { holidays: ['2027-01-29', '2027-01-11'] });
    await clock.advance(0);
    await scheduler.resumeTask('paused');
    expect(await Promise.all(['job', 'paused', 'delayed'].map(nextRun))).toEqual([
      '01-28T09:00',
      '01-28T09:00',
      '01-12T09:00',
    ]);
  });
});

describe("an operator's cron", () => {
  it('keeps the calendar, and is refused if it never meets it', async () => {
    const { tasks, scheduler, nextRun } = await openBilling();
    await tasks.scheduleTask(
      'payout',
      { cron: '0 9 * * *', calendar: 'bank', businessDay: 3 },
      BILL,
    );
    await scheduler.updateSchedule('payout', { cronExpression: '0 17 * * *' });
    expect(await nextRun('payout')).toBe('01-05T17:00');
    expect((await scheduler.getTask('payout')).schedule.description).toBe(
      'At 17:00, on the 3rd business day of the month in the calendar "bank"',
    );
    await expect(
      scheduler.updateSchedule('payout', { cronExpression: '0 9 1 * *' }),
    ).rejects.toThrow('no month has a businessDay 3');
  });
});

describe('a tick that ran under an earlier calendar', () => {
  it("does not run again on its new day after '-' was set and removed", async () => {
    const { tasks, clock, scheduler } = await openBilling();
    await tasks.scheduleTask('payout', PAYOUT, BILL);
    expect(days(await clock.advanceTo('2027-01-29T12:00Z'))).toBe('01-29');
    await scheduler.setCalendar('bank', { workdays: ['2027-01-31'] });
    await clock.advance('1h');
    await scheduler.updateSchedule('payout', { cronExpression: '-' });
    await scheduler.updateSchedule('payout', { cronExpression: null });
    expect(days(await clock.advanceTo('2027-03-01'))).toBe('02-26');
  });

  it('does not run again when the end of a plan that was done is put off', async () => {
    const { tasks, clock, scheduler } = await openBilling();
    await tasks.scheduleTask('payout', { ...PAYOUT, endAt: '2027-01-31' }, BILL);
    expect(days(await clock.advanceTo('2027-01-29T12:00Z'))).toBe('01-29');
    await scheduler.setCalendar('bank', { workdays: ['2027-01-31'] });
    await clock.advance('1h');
    await tasks.rescheduleTask('payout', { ...PAYOUT, endAt: '2027-02-28' });
    expect(days(await clock.advanceTo('2027-03-01'))).toBe('02-26');
  });
});

describe('a first tick that is moved before the registration', () => {
  it('runs at once', async () => {
    const { tasks, clock } = await openBilling(undefined, { now: '2027-01-02T12:00Z' });
    const when = { every: { months: 1 }, startAt: '2027-01-03T09:00', times: 3 };
    await tasks.scheduleTask('plan', { ...when, calendar: 'bank', onHoliday: 'previous' }, BILL, {
      misfire: 'skip',
    });
    expect(days(await clock.advanceTo('2027-06-01'))).toBe('01-01 02-03 03-03');
  });
});

describeEachDatabase('a holiday and a tick that fell due while no node ran tasks', (database) => {
  const run = () => {};
  const jobs = [
    { name: 'payout', when: { cron: '0 9 15 * *', calendar: 'bank', onHoliday: 'next' }, run },
  ];
  let now;
  const bootAt = (options, time) => {
    now = Date.parse(time);
    return startNode(options, { clock: () => now, timeZone: 'UTC', calendars: { bank: {} }, jobs });
  };

  it('moves the tick if the holiday came first', async () => {
    const options = await database.create();
    const first = await bootAt(options, '2027-01-14');
    await first.close();
    await first.dataSource.query(insert('2027-01-15'));
    const node = await bootAt(options, '2027-01-15T09:01Z');
    expect((await node.inspector.getTask('payout')).nextRunAt).toEqual(
      new Date('2027-01-18T09:00Z'),
    );
  });

  it('owes the tick if the holiday came later', async () => {
    const node = await bootAt(await database.create(), '2027-01-14');
    now = Date.parse('2027-01-15T09:01Z');
    await node.calendars.set('bank', { holidays: ['2027-01-15'] });
    await runDueAt(node);
    expect(days(await history(node))).toBe('01-15');
    expect((await node.inspector.getTask('payout')).nextRunAt).toEqual(
      new Date('2027-02-15T09:00Z'),
    );
  });
});
