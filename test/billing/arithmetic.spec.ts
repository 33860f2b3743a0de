import fc from 'fast-check';
import { nextRuns } from 'nestjs-distributed-schedule';
import {
  addDays,
  calendarsWithin,
  DAY,
  FIRST_DAY,
  schedulesWithin,
  ticksOf,
} from './day-by-day.js';

const KOREA = { holidays: ['2027-02-08', '2027-02-09', '2027-03-01', '2027-12-31'] };

function runsOf(schedule, from = '2027-01-01', count = 4) {
  const options = { from: new Date(from), count, timeZone: 'UTC', calendars: { korea: KOREA } };
  return nextRuns(schedule, options).map((run) => run.toISOString().slice(0, 16));
}

const daysOf = (...values: Parameters<typeof runsOf>) =>
  runsOf(...values)
    .map((run) => run.slice(5, 10))
    .join(' ');

describe('the ticks of a schedule', () => {
  it('are those of a plain day-by-day count, from any time on', () => {
    const horizon = Date.parse(addDays(FIRST_DAY, 600));
    let compared = 0;
    const property = fc.property(
      schedulesWithin(200),
      calendarsWithin(400),
      fc.integer({ min: -40, max: 400 }),
      fc.nat(DAY),
      (schedule, calendar, days, milliseconds) => {
        const from = Date.parse(addDays(FIRST_DAY, days)) + milliseconds;
        const expected = ticksOf(schedule, calendar, addDays(FIRST_DAY, 700)).filter(
          (tick) => tick > from && tick < horizon,
        );
        const options = {
          from: new Date(from),
          count: expected.length + 1,
          calendars: { c: calendar },
        };
        let runs: number[] = [];
        try {
          runs = nextRuns(schedule, options).map(Number);
        } catch (error) {
          // A refusal is right only if there are no ticks, which the comparison shows.
          if (!error.message.includes('never falls on a business day')) throw error;
        }
        expect(runs.filter((run) => run < horizon)).toEqual(expected);
        compared += expected.length;
      },
    );
    fc.assert(property, { seed: 15, numRuns: 400 });
    expect(compared).toBeGreaterThan(5000);
  });

  it('keep to the day of startAt through short months and leap years', () => {
    const monthly = { every: { months: 1 }, startAt: '2027-01-31T09:00' };
    expect(daysOf(monthly)).toBe('01-31 02-28 03-31 04-30');
    expect(daysOf(monthly, '2028-01-01')).toBe('01-31 02-29 03-31 04-30');
    expect(daysOf({ ...monthly, startAt: '1997-01-31T09:00' })).toBe('01-31 02-28 03-31 04-30');
    const yearly = { every: { years: 1 }, startAt: '2096-02-29' };
    expect(daysOf(yearly, '2096-01-01', 9)).toBe(`02-29 ${'02-28 '.repeat(7)}02-29`);
  });

  it('keep the time of startAt when daylight saving skips or repeats it once', () => {
    const daily = { every: { days: 1 }, timeZone: 'Europe/Berlin' };
    expect(runsOf({ ...daily, startAt: '2027-03-28T02:30' }, '2027-03-01', 2)).toEqual([
      '2027-03-28T01:00',
      '2027-03-29T00:30',
    ]);
    expect(runsOf({ ...daily, startAt: '2027-10-31T02:30+01:00' }, '2027-10-01', 2)).toEqual([
      '2027-10-31T01:30',
      '2027-11-01T01:30',
    ]);
  });

  it('keep the milliseconds of a Date', () => {
    const startAt = new Date('2027-01-31T09:00:07.123Z');
    expect(
      nextRuns({ every: { months: 1 }, startAt, timeZone: 'UTC' }, { from: new Date(0), count: 2 }),
    ).toEqual([startAt, new Date('2027-02-28T09:00:07.123Z')]);
  });

  it('include both bounds, and a day alone to its end', () => {
    const bounds = { startAt: '2027-01-04', endAt: '2027-01-05' };
    expect(runsOf({ cron: '0 0,23 * * *', ...bounds }, '2027-01-01', 9)).toEqual([
      '2027-01-04T00:00',
      '2027-01-04T23:00',
      '2027-01-05T00:00',
      '2027-01-05T23:00',
    ]);
    expect(daysOf({ fixedRate: '1d', ...bounds })).toBe('01-04 01-05');
    expect(daysOf({ fixedRate: '2d', startAt: '2026-12-29', times: 4 })).toBe('01-02 01-04');
    expect(daysOf({ fixedDelay: '1d', ...bounds })).toBe('01-04');
    expect(daysOf({ fixedDelay: '1d', endAt: '2026-12-30', initialDelay: '1h' })).toBe('');
  });

  it('count `times` from a startAt of 30 years ago', () => {
    const days = (Date.parse('2027-01-03') - Date.parse('1997-01-01')) / DAY;
    const old = { startAt: '1997-01-01T09:00', timeZone: 'Europe/Berlin' };
    expect(daysOf({ ...old, every: { days: 1 }, times: days })).toBe('01-01 01-02');
    expect(daysOf({ ...old, cron: '0 9 * * *', times: days })).toBe('01-01 01-02');
    expect(daysOf({ ...old, cron: '0 9,17 * * *', times: 2 * days - 1 })).toBe('01-01 01-01 01-02');
  });

  it('move to a business day, also across a bound', () => {
    const last = { cron: '0 9 L * *', calendar: 'korea' };
    expect(daysOf(last)).toBe('03-31 04-30 05-31 06-30');
    expect(daysOf({ ...last, onHoliday: 'previous' })).toBe('01-29 02-26 03-31 04-30');
    expect(daysOf({ ...last, onHoliday: 'next' })).toBe('02-01 03-02 03-31 04-30');
    expect(daysOf({ ...last, onHoliday: 'next', endAt: '2027-12-31' }, '2027-12-01')).toBe('01-03');
    expect(daysOf({ cron: '0 9 * * *', calendar: 'korea', businessDay: 6 })).toBe(
      '01-08 02-10 03-09 04-08',
    );
  });

  it('of a one-off are its time on the wall clock', () => {
    expect(runsOf({ at: '2027-03-01T09:00', timeZone: 'Europe/Berlin' })).toEqual([
      '2027-03-01T08:00',
    ]);
    expect(runsOf({ at: '2026-03-01' })).toEqual([]);
  });

  it('end with the year 9999', () => {
    expect(daysOf({ every: { years: 5000 }, startAt: '2027-06-01' })).toBe('06-01 06-01');
    expect(daysOf({ cron: '0 9 * * *', calendar: 'korea', onHoliday: 'next' }, '9999-12-30')).toBe(
      '12-30 12-31',
    );
  });
});
