import { CronExpression } from '@nestjs/schedule';
import { CronTime } from 'cron';
import { describeCron, parseCron } from '../../lib/time/cron.js';
import { nextRuns } from '../../lib/task/next-runs.js';

// A Thursday.
const from = new Date('2027-04-15T10:20:30Z');

function times(cron, count, options = {}) {
  return nextRuns(cron, { from, count, timeZone: 'UTC', ...options }).map((run) =>
    run.toISOString().slice(0, 19),
  );
}

/** Compares the days of the next runs with a list such as '2027-04-30 2027-05-31'. */
function expectDays(cron, days, options = {}) {
  const runs = times(cron, days.split(' ').length, options);
  expect(runs.map((run) => run.slice(0, 10)).join(' ')).toBe(days);
}

describe('the dialect', () => {
  it('reads five fields from the minute, and six from the second', () => {
    expect(times('7 8 * * *', 1)).toEqual(['2027-04-16T08:07:00']);
    expect(times('7 8 * * * *', 1)).toEqual(['2027-04-15T11:08:07']);
  });

  it.each([
    ['0 0 L * *', '2027-04-30 2027-05-31'],
    ['0 0 L 2 ?', '2028-02-29 2029-02-28'],
    ['0 0 L-2 FEB ?', '2028-02-27 2029-02-26'],
    ['0 0 L-30 * ?', '2027-05-01 2027-07-01'],
    ['0 0 L-28 2 ?', '2028-02-01 2032-02-01'],
    ['0 0 20,L-1,L * ?', '2027-04-20 2027-04-29 2027-04-30'],
    ['0 0 LW * ?', '2027-04-30 2027-05-31 2027-06-30 2027-07-30'],
    ['0 0 17W * ?', '2027-04-16 2027-05-17 2027-06-17'],
    ['0 0 1W * ?', '2027-05-03 2027-06-01 2027-07-01 2027-08-02'],
    ['0 0 31W 9,10 ?', '2027-10-29 2028-10-31'],
    ['0 0 ? * TUE#3', '2027-04-20 2027-05-18'],
    ['0 0 * * 1#5', '2027-05-31 2027-08-30'],
    ['0 0 ? * WEDL', '2027-04-28 2027-05-26'],
    ['0 0 ? JUL 0L', '2027-07-25 2028-07-30'],
    ['0 0 29 2 *', '2028-02-29 2032-02-29'],
    ['0 0 ? 2 MON#5', '2044-02-29 2072-02-29 2112-02-29'],
  ])('%s runs on %s', (cron, days) => expectDays(cron, days));

  it.each([
    ['0 0 * * 7', '0 0 * * 0'],
    ['0 0 * * sun', '0 0 * * 0'],
    ['0 0 * * FRI-SUN', '0 0 * * 0,5,6'],
    ['0 0 * * 7-2', '0 0 * * 0,1,2'],
    ['0 0 * * 1/2', '0 0 * * 0,1,3,5'],
    ['0 0 * * 7#2', '0 0 * * SUN#2'],
    ['10/20 * * * *', '10,30,50 * * * *'],
    ['5-20/7 * * * *', '5,12,19 * * * *'],
    ['*/90 * * * *', '0 * * * *'],
    ['0 0 1 feb/4 *', '0 0 1 2,6,10 *'],
    ['0 0 1-31 * MON', '0 0 * * MON'],
    ['0 0 5 * 0-6', '0 0 5 * *'],
    ['0 0 9 ? * MON *', '0 9 * * 1'],
    ['@yearly', '0 0 1 1 *'],
    ['@annually', '0 0 1 1 *'],
    ['@monthly', '0 0 1 * *'],
    ['@weekly', '0 0 * * 0'],
    ['@daily', '0 0 * * *'],
    ['@midnight', '0 0 * * *'],
    ['@hourly', '0 * * * *'],
    ['@minutely', '* * * * *'],
    ['@secondly', '* * * * * *'],
    ['@weekdays', '0 0 * * MON-FRI'],
    ['@weekends', '0 0 * * SAT,SUN'],
  ])('reads %s as %s, with no warning', (cron, plain) => {
    expect(times(cron, 12)).toEqual(times(plain, 12));
    expect(parseCron(cron).warning).toBeUndefined();
  });

  it.each(Object.entries(CronExpression))('runs %s when @nestjs/schedule does', (_, cron) => {
    const stock = new CronTime(cron, 'Asia/Seoul');
    let last = from;
    const expected = Array.from({ length: 8 }, () => {
      // The stock calculator gives up eight years from today.
      if (last.getTime() > from.getTime() + 2 * 365 * 86_400_000) return [];
      last = stock.getNextDateFrom(last, 'Asia/Seoul').toJSDate();
      return [last];
    }).flat();
    expect(nextRuns(cron, { from, count: expected.length, timeZone: 'Asia/Seoul' })).toEqual(
      expected,
    );
    expect(parseCron(cron).warning).toBeUndefined();
  });
});

describe('parseCron', () => {
  it.each([
    ['  0  0\t9 * *\u00a0mon-Fri\r\n', '0 0 9 * * MON-FRI'],
    ['0 9 * * mon, wed', '0 9 * * MON,WED'],
    ['0 9 * * MON - FRI', '0 9 * * MON-FRI'],
    ['0 0 9, 17 * * *', '0 0 9,17 * * *'],
    ['0 0 12 lw * ? *', '0 0 12 LW * ?'],
    [' @Daily ', '@daily'],
  ])('cleans %p to %p, and keeps that', (typed, expression) => {
    expect(parseCron(typed)).toEqual({ expression });
    expect(parseCron(expression)).toEqual({ expression });
  });

  it.each([
    [' ', 'it is empty'],
    ['1 2 3', 'needs 5 fields, or 6 with the seconds first, and has 3'],
    ['0 0 12 * * ? 2030', 'has no year, so it runs beyond 2030'],
    ['0 0 12 * * ? x', 'a year, can only be *, not "X"'],
    ['0 0 12 ? * 0-4 *', 'name the days'],
    ['0 9, 17 * * *', 'a space in its list'],
    ['61 * * * *', 'the minute must be from 0 to 59, got "61"'],
    ['0 0 * * 8', 'the day of the week must be from 0 to 7 or SUN to SAT'],
    ['0 0 * * TUES', 'got "TUES"'],
    ['0 0 1 INFINITY *', 'the month must be'],
    ['0 20-4 * * *', 'runs backwards'],
    ['0 0 * * SAT-TUE', 'runs backwards'],
    ['1-5/0 * * * *', 'a step of 0'],
    ['? * * * *', '"?" cannot be read as the minute'],
    ['0 0 L-31 * *', 'the number after L- must be from 1 to 30'],
    ['0 0 * * MON#6', 'the number after # must be from 1 to 5'],
    ['@reboot', 'the macros are @yearly'],
    ['2027-01-01T00:00:00', 'needs 5 fields'],
    ['0 0 31 FEB,APR *', 'never fires'],
    ['0 0 30W 2 ?', 'never fires'],
    ['0 0 L-29 2 ?', 'never fires'],
    ['0 0 8-14 * MON#1', 'never fires'],
    ['0 0 LW * SAT', 'never fires'],
  ])('refuses %p: %s', (cron, cause) => {
    expect(() => parseCron(cron)).toThrow(`invalid cron expression "${cron}": `);
    expect(() => parseCron(cron)).toThrow(cause);
  });

  it.each([undefined, null, 5, ['* * * * *']])('refuses %p, which is no string', (value) => {
    expect(() => parseCron(value)).toThrow('it must be a string');
  });

  it('takes 1,000 characters and no more', () => {
    const longest = `${'1,'.repeat(495)}10 * * * *`;
    expect(parseCron(longest).expression).toHaveLength(1000);
    expect(() => parseCron(`0${longest}`)).toThrow('longer than 1000 characters');
  });

  it('keeps a refused value on one line', () => {
    expect(() => parseCron('one\ntwo')).toThrow('"one\\ntwo"');
  });
});

describe('where Nest and Spring differ', () => {
  it('runs on either day field, and says how to choose', () => {
    expectDays('0 0 20 * SUN', '2027-04-18 2027-04-20 2027-04-25');
    expect(parseCron('0 0 20 * SUN').warning).toMatch(/"0 0 20 \* SUN".*Nest.*Spring.*dayMatch/);
  });

  it.each([
    ['or', '2027-04-18 2027-04-20'],
    ['and', '2027-06-20 2028-02-20'],
  ])('follows dayMatch %p without a warning', (dayMatch, days) => {
    expectDays('0 0 20 * SUN', days, { dayMatch });
    expect(parseCron('0 0 20 * SUN', dayMatch).warning).toBeUndefined();
  });

  it('needs both to match with L, W or #, unless told otherwise', () => {
    expectDays('0 0 L * MON', '2027-05-31 2028-01-31');
    expectDays('0 0 L * MON', '2027-04-19 2027-04-26 2027-04-30', { dayMatch: 'or' });
    expect(parseCron('0 0 L * MON').warning).toBeUndefined();
  });

  it('does not take the W of WED or the L of JUL for a rule', () => {
    expectDays('0 0 1 JUL WED', '2027-07-01 2027-07-07');
  });

  it('lets no dayMatch widen a single day field', () => {
    expectDays('0 0 20 * *', '2027-04-20 2027-05-20', { dayMatch: 'or' });
  });

  it('knows that dayMatch decides whether a cron ever fires', () => {
    expectDays('0 0 30 2 TUE', '2028-02-01');
    expect(() => parseCron('0 0 30 2 TUE', 'and')).toThrow('never fires');
  });

  it.each([
    ['0 0 * * */3', '2027-04-17 2027-04-18 2027-04-21'],
    ['0 0 * * SUN/3', '2027-04-17 2027-04-18 2027-04-21'],
    ['0 0 * * SUN-SUN', '2027-04-18 2027-04-25'],
  ])('counts the week of %p from Sunday, and warns', (cron, days) => {
    expectDays(cron, days);
    expect(parseCron(cron).warning).toContain('List the days');
  });

  it('reads a name in another field as its number, and warns', () => {
    expectDays('0 0 TUE * *', '2027-05-02');
    expect(parseCron('0 0 TUE * *').warning).toContain('TUE as its day of the month');
  });
});

describe('describeCron', () => {
  it.each([
    ['* * * * * *', undefined, 'Every second'],
    ['0/5 * * * *', undefined, 'Every 5 minutes'],
    ['@daily', undefined, 'At 00:00'],
    ['30 9 1-31 * MON', undefined, 'At 09:30, on Monday'],
    ['0 9 13 * FRI', undefined, 'At 09:00, on day 13 or Friday'],
    ['0 9 13 * FRI', 'and', 'At 09:00, on day 13 (if it is also Friday)'],
    ['0 9 LW * ?', undefined, 'At 09:00, on the last weekday of the month'],
    ['0 9 L * ?', undefined, 'At 09:00, on the last day of the month'],
    ['0 9 L-3 * ?', undefined, 'At 09:00, on the day that is 3 before the last day of the month'],
  ])('%s (%s): %s', (cron, dayMatch, text) => expect(describeCron(cron, dayMatch)).toBe(text));
});

describe('nextRuns', () => {
  it('gives five runs from now, in the zone of the process', () => {
    const before = Date.now();
    const runs = nextRuns('0 15 * * *');
    expect(runs.map((run) => run.getHours())).toEqual([15, 15, 15, 15, 15]);
    expect(runs[0].getTime()).toBeGreaterThan(before);
    expect(runs[0].getTime()).toBeLessThan(Date.now() + 26 * 3_600_000);
  });

  it('starts strictly after from', () => {
    expect(times('* * * * * *', 1)).toEqual(['2027-04-15T10:20:31']);
    expect(times('* * * * * *', 1, { from: new Date(+from - 1) })).toEqual(['2027-04-15T10:20:30']);
  });

  it('takes a zone or an offset, and an empty field as none', () => {
    const expected = ['2027-04-16T03:30:00'];
    expect(times('0 9 * * *', 1, { timeZone: ' asia/kolkata', dayMatch: ' AND' })).toEqual(
      expected,
    );
    expect(times('0 9 * * *', 1, { timeZone: '', utcOffset: 330, dayMatch: '' })).toEqual(expected);
  });

  it('ends with the year 9999', () => {
    const late = new Date('9998-06-01T00:00:00Z');
    expect(times('@yearly', 3, { from: late })).toEqual(['9999-01-01T00:00:00']);
  });

  it('checks the expression even for a count of 0', () => {
    expect(times('@daily', 0)).toEqual([]);
    expect(() => times('daily', 0)).toThrow('invalid cron expression');
  });

  it.each([
    [{ timezone: 'UTC' }, 'unknown option "timezone"'],
    [{ timeZone: 'UTC', utcOffset: 0 }, 'not both'],
    [{ timeZone: 'Nowhere' }, 'unknown time zone "Nowhere"'],
    [{ dayMatch: 'both' }, 'dayMatch must be one of or, and, got "both"'],
    [{ from: new Date(NaN) }, 'from must be a valid Date'],
    [{ from: '2027-01-01' }, 'from must be a valid Date'],
    [{ count: 1.5 }, 'count must be a whole number'],
    [{ count: 100_001 }, 'from 0 to 100000'],
    [3, 'must be an object'],
    [from, 'must be an object'],
  ])('refuses the options %p', (options, cause) => {
    expect(() => nextRuns('@daily', options)).toThrow(cause);
  });
});
