import { Injectable } from '@nestjs/common';
import { InvalidTaskError, nextRuns, OnEveryNode, Scheduled } from 'nestjs-distributed-schedule';
import { BILL, openBilling } from './billing-app.js';
import { addDays } from './day-by-day.js';

const [cron, every, startAt, calendar] = ['0 9 * * *', { months: 1 }, '2027-01-31', 'bank'];

describe('bad input', () => {
  let app: Awaited<ReturnType<typeof openBilling>>;
  beforeAll(async () => void (app = await openBilling()));

  it.each([
    [{ cron, startAt, endAt: '2027-01-30' }, 'endAt "2027-01-30" is before startAt "2027-01-31"'],
    [{ every, startAt: '2027-02-29' }, 'startAt "2027-02-29": that date does not exist'],
    [{ every, startAt: '2027-13-01T09:00' }, 'that date does not exist'],
    [{ every, startAt: '03/04/2027' }, 'startAt "03/04/2027": give a Date, or put the year first'],
    [{ every, startAt: '2027-01-31T24:00' }, 'a day has no such time'],
    [{ every, startAt: '2027-01-31T09:00+25:00' }, 'its offset must be from'],
    [{ every, startAt: '1969-12-31' }, 'years 1970 to 9999'],
    [{ every, startAt: new Date(NaN) }, 'startAt Invalid Date'],
    [{ every, startAt: 1800000000000 }, 'startAt 1800000000000: give a Date'],
    [{ every }, 'every { months: 1 } needs a startAt'],
    [{ every: '1 month', startAt }, 'as in { months: 1 }, got "1 month"'],
    [{ every: { months: 1, days: 1 }, startAt }, 'exactly one of days, weeks, months, years'],
    [{ every: { month: 1 }, startAt }, 'unknown key "month"'],
    [{ every: { months: 0.5 }, startAt }, 'every.months must be a whole number'],
    [{ cron, times: 3 }, 'times 3 needs a startAt'],
    [{ cron, startAt, times: 0 }, 'times must be a whole number'],
    [{ cron, startAt, initialDelay: '1m' }, 'give one of them'],
    [{ every, startAt, initialDelay: '1m' }, 'give one of them'],
    [{ cron, calendar: 'korea' }, 'unknown calendar "korea"; the calendars are: "bank"'],
    [{ cron, onHoliday: 'next' }, 'onHoliday "next" needs a calendar'],
    [{ cron, calendar, onHoliday: 'later' }, 'one of skip, next, previous, got "later"'],
    [{ cron, calendar, businessDay: 0 }, 'no month has the businessDay 0'],
    [{ cron, calendar, businessDay: -32 }, 'no month has the businessDay -32'],
    [{ cron, calendar, businessDay: 24 }, 'no month has a businessDay 24 in the calendar "bank"'],
    [{ cron, calendar, businessDay: 1, onHoliday: 'next' }, 'onHoliday "next" cannot apply'],
    [
      { every, startAt, calendar, businessDay: 1 },
      'businessDay 1 does not go with every, only with cron',
    ],
    [{ fixedRate: '1h', calendar }, 'does not go with fixedRate, only with cron, every'],
    [{ cron: '0 9 * * SAT', calendar }, 'never falls on a business day in the calendar "bank"'],
    [{ every: { weeks: 1 }, startAt, calendar }, 'never falls on a business day'],
    [{ at: '2027-02-30' }, 'at "2027-02-30": that date does not exist'],
    [{ at: startAt, calendar }, 'unknown key "calendar"'],
  ])('to a schedule is refused, and nothing is stored: %j', async (when: any, message) => {
    const entries = [
      { name: 'good', when: cron, work: BILL },
      { name: 'plan', when, work: BILL },
    ];
    const error = await app.tasks.scheduleMany(entries).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InvalidTaskError);
    expect(error.message).toMatch(/^Task "plan"/);
    expect(error.message).toContain(message);
    expect(await app.tasks.getActiveTaskIds()).toEqual([]);
    expect(() => nextRuns(when, { calendars: { bank: {} } })).toThrow(message);
  });

  it.each([
    [{ weekend: ['MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT', 'SUN'] }, 'leaves no working day'],
    [{ weekend: [6, 0] }, 'must be one of SUN, MON, TUE, WED, THU, FRI, SAT, got 6'],
    [{ weekend: 'SAT,SUN' }, 'weekend must be an array'],
    [{ holidays: ['2027-02-30'] }, 'holidays "2027-02-30": that date does not exist'],
    [{ holidays: ['03/04/2027'] }, 'holidays "03/04/2027": write the year, month and day'],
    [{ holidays: [new Date(0)] }, 'a Date is another day in another zone'],
    [{ holidays: ['2027-02-06'], workdays: ['2027-02-06'] }, '2027-02-06 is in both'],
    [{ holiday: [] }, 'unknown key "holiday"'],
    [
      { holidays: Array.from({ length: 20_001 }, (_, n) => addDays('2027-01-01', n)) },
      'up to 20000 days, got 20001',
    ],
  ])('to a calendar is refused, and the old one stays (%#)', async (definition: any, message) => {
    const error = await app.scheduler.setCalendar('bank', definition).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InvalidTaskError);
    expect(error.message).toMatch(/^Calendar "bank"/);
    expect(error.message).toContain(message);
    expect(await app.scheduler.getCalendar('bank')).toMatchObject({
      weekend: ['SAT', 'SUN'],
      holidays: [],
    });
    await expect(openBilling(undefined, { calendars: { bank: definition } })).rejects.toThrow(
      message,
    );
  });

  it('stops the boot for a job whose calendar is unknown, or that stays on every node', async () => {
    @Injectable()
    class Unknown {
      @Scheduled({ name: 'payout', cron, calendar: 'korea' })
      run() {}
    }
    @Injectable()
    class Local {
      @OnEveryNode()
      @Scheduled({ name: 'payout', cron, calendar })
      run() {}
    }
    await expect(openBilling(undefined, {}, [Unknown])).rejects.toThrow(
      'Task "payout": unknown calendar "korea"',
    );
    await expect(openBilling(undefined, {}, [Local])).rejects.toThrow(
      'the calendar "bank" needs the cluster',
    );
  });
});

describe('input as people type it', () => {
  it('gives the clean result', async () => {
    const { tasks, scheduler } = await openBilling();
    await scheduler.setCalendar(' gulf ', {
      weekend: [' friday', 'Sat '],
      holidays: [' 2027-2-8 ', '2027-02-08'],
    });
    expect(await scheduler.getCalendar('gulf')).toMatchObject({
      weekend: ['FRI', 'SAT'],
      holidays: ['2027-02-08'],
    });
    await tasks.scheduleTask(
      'plan',
      { every, startAt: '2027-01-31T09:00', calendar: 'gulf', onHoliday: 'next' },
      BILL,
    );
    const typed: any = {
      every,
      startAt: ' 2027-01-31 9:00 ',
      endAt: null,
      calendar: ' gulf',
      onHoliday: ' Next ',
    };
    expect(await tasks.scheduleTask('plan', typed, BILL)).toBe('unchanged');
  });

  it("keeps a calendar's name as text", async () => {
    const { tasks, scheduler, nextRun } = await openBilling();
    const name = `a'; DROP TABLE x; -- "%:é😀`;
    await scheduler.setCalendar(name, { holidays: ['2027-01-01'] });
    await tasks.scheduleTask('plan', { cron, calendar: name }, BILL);
    expect(await nextRun('plan')).toBe('01-04T09:00');
    expect((await scheduler.listCalendars()).map((it) => it.name)).toEqual([name, 'bank']);
  });
});
