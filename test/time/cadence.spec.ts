import { Cron } from 'croner';
import fc from 'fast-check';
import { nextTick, splitTicks } from '../../lib/time/cadence.js';
import { memoize } from '../../lib/support/memoize.js';
import { nextRuns } from '../../lib/task/next-runs.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

// By an hour, half an hour, two hours and a whole day; at night and at midnight.
const CHANGES = [
  ['America/Chicago', '2027-03-14T08:00Z'],
  ['America/Chicago', '2027-11-07T07:00Z'],
  ['Europe/Madrid', '2027-03-28T01:00Z'],
  ['Europe/Madrid', '2027-10-31T01:00Z'],
  ['Australia/Lord_Howe', '2027-04-03T15:00Z'],
  ['Australia/Lord_Howe', '2027-10-02T15:30Z'],
  ['Antarctica/Troll', '2024-03-31T01:00Z'],
  ['Antarctica/Troll', '2024-10-27T01:00Z'],
  ['America/Havana', '2024-03-10T05:00Z'],
  ['America/Havana', '2024-11-03T05:00Z'],
  ['America/Nuuk', '2024-03-31T01:00Z'],
  ['Pacific/Apia', '2011-12-30T10:00Z'],
].map(([timeZone, at]) => ({ timeZone, at: Date.parse(at) }));

function ticksBetween(cadence, after, until) {
  const ticks = [];
  for (let tick = nextTick(cadence, after); tick <= until; tick = nextTick(cadence, tick)) {
    ticks.push(tick);
  }
  return ticks;
}

describe('daylight saving in Madrid', () => {
  function expectRuns(from, cron, expected) {
    const count = expected.split(', ').length;
    const runs = nextRuns(cron, { from: new Date(from), count, timeZone: 'Europe/Madrid' });
    expect(runs.map((run) => run.toISOString().slice(8, 16)).join(', ')).toBe(expected);
  }

  it.each([
    ['20 2 * * *', '28T01:00, 29T00:20'],
    ['10,40 2 * * *', '28T01:00, 29T00:10'],
    ['0 2,3 * * *', '28T01:00, 29T00:00'],
    ['*/20 2 * * *', '28T01:00, 29T00:00'],
    ['0 */2 * * *', '28T01:00, 28T02:00'],
    ['20 * * * *', '28T00:20, 28T01:20, 28T02:20'],
    ['20 2 28 3 *', '28T01:00, 28T00:20'],
  ])('as 02:00 becomes 03:00, at 01:00 UTC, %s runs at %s', (cron, expected) => {
    expectRuns('2027-03-28T00:00Z', cron, expected);
  });

  it.each([
    ['20 2 * * *', '31T00:20, 01T01:20'],
    ['10,40 2 * * *', '31T00:10, 31T00:40, 01T01:10'],
    ['0 */2 * * *', '31T00:00, 31T03:00'],
    ['20 * * * *', '31T00:20, 31T01:20, 31T02:20'],
    ['20 0-23 * * *', '31T00:20, 31T01:20, 31T02:20'],
    ['*/30 2 31 10 *', '31T00:00, 31T00:30, 31T01:00, 31T01:30'],
  ])('as 03:00 becomes 02:00, at 01:00 UTC, %s runs at %s', (cron, expected) => {
    expectRuns('2027-10-30T23:30Z', cron, expected);
  });

  it('finds a time in the gap from months before', () => {
    expectRuns('2026-06-01T00:00Z', '20 2 28 3 *', '28T01:00');
  });
});

const someOf = (values) => fc.subarray(values, { minLength: 1 }).map((list) => list.join(','));
const minuteField = fc.oneof(someOf([0, 10, 30, 50]), fc.constantFrom('*/10', '10/20'));
const hourField = fc.oneof(someOf([0, 1, 2, 3, 12, 23]), fc.constantFrom('*', '*/2', '0-23'));
const dayFields = fc.constantFrom('* * *', '* * SUN', '* * SAT', 'L * ?', '*/2 * *', '3,28 * 5');
const crons = fc
  .tuple(fc.constantFrom('0', '59', '*/20'), minuteField, hourField, dayFields)
  .map((fields) => fields.join(' '));
const nearChange = fc
  .tuple(
    fc.constantFrom(...CHANGES),
    fc.oneof(
      fc.integer({ min: -6 * DAY, max: DAY }),
      fc.integer({ min: -3 * HOUR, max: 3 * HOUR }),
      fc.constantFrom(-1001, -1000, -1, 0),
    ),
  )
  .map(([{ timeZone, at }, shift]) => ({ timeZone, time: at + shift }));

describe('nextTick', () => {
  it('adds a period', () => expect(nextTick({ every: 250 }, 1001)).toBe(1251));

  it('refuses a time that is none, and does not hang', () => {
    expect(() => nextTick({ cron: '@daily', timeZone: 'Asia/Seoul' }, NaN)).toThrow('not a time');
  });

  it('is always later, and the same from anywhere before it', () => {
    fc.assert(
      fc.property(crons, nearChange, fc.nat(999), (cron, { timeZone, time }, share) => {
        const tick = nextTick({ cron, timeZone }, time);
        expect(tick).toBeGreaterThan(time);
        const between = time + Math.floor(((tick - time) * share) / 1000);
        expect(nextTick({ cron, timeZone }, between)).toBe(tick);
        expect(nextTick({ cron, timeZone }, tick - 1)).toBe(tick);
      }),
      { seed: 2, numRuns: 2000 },
    );
  });

  it("agrees with croner's own search where the clocks do not change", () => {
    const field = (min, max) =>
      fc.oneof(
        fc.constant('*'),
        fc.integer({ min: 2, max: 6 }).map((step) => `*/${step}`),
        fc.uniqueArray(fc.integer({ min, max }), { minLength: 1, maxLength: 4 }).map(String),
      );
    const day = fc.oneof(field(1, 28), fc.constantFrom('L', 'LW', '15W'));
    const weekday = fc.oneof(field(0, 6), fc.constantFrom('2#2', '4L'));
    const fields = fc.tuple(field(0, 59), field(0, 59), field(0, 23), day, field(1, 12), weekday);
    fc.assert(
      fc.property(fields, fc.integer({ min: 0, max: 4e12 }), (list, after) => {
        const cron = list.join(' ');
        const expected = new Cron(cron, { utcOffset: 345 }).nextRun(new Date(after)).getTime();
        expect(nextTick({ cron, timeZone: '+05:45', dayMatch: 'or' }, after)).toBe(expected);
      }),
      { seed: 3, numRuns: 500 },
    );
  });

  it.each(CHANGES)('agrees with a watched wall clock in $timeZone', ({ timeZone, at }) => {
    const STEP = 10 * MINUTE;
    const format = new Intl.DateTimeFormat('sv', {
      timeZone,
      dateStyle: 'short',
      timeStyle: 'short',
    });
    const readings = Array.from({ length: 4 * 144 }, (_, i) => at - 2 * DAY + i * STEP).map(
      (time) => ({
        time,
        wall: Date.parse(`${format.format(time).replace(' ', 'T')}Z`),
      }),
    );
    expect(readings.at(-1).wall - readings[0].wall).not.toBe(
      readings.at(-1).time - readings[0].time,
    );

    fc.assert(
      fc.property(minuteField, hourField, dayFields, (minute, hour, days) => {
        const cron = `${minute} ${hour} ${days}`;
        const pattern = new Cron(cron.replace('10/', '10-59/'), { utcOffset: 0 });
        const matches = (wall) => pattern.match(new Date(wall));
        const everyHour = hour === '*' || hour === '0-23';
        let latest = readings[0].wall;
        const expected = readings.slice(1).filter(({ wall }) => {
          if (wall <= latest) return (everyHour || minute.includes('/')) && matches(wall);
          let due = false;
          while (latest < wall) due = matches((latest += STEP)) || (due && !everyHour);
          return due;
        });
        expect(ticksBetween({ cron, timeZone }, readings[0].time, readings.at(-1).time)).toEqual(
          expected.map(({ time }) => time),
        );
      }),
      { seed: 4, numRuns: 40 },
    );
  });
});

describe('splitTicks', () => {
  function expectSameAsVisiting(cadence, first, until, keep) {
    const ticks = [first, ...ticksBetween(cadence, first, until)];
    const dropped = Math.max(0, ticks.length - keep);
    expect(splitTicks(cadence, first, until, keep)).toEqual({
      dropped,
      lastDropped: ticks[dropped - 1] ?? null,
      firstKept: ticks[dropped] ?? null,
    });
  }
  const keeps = fc.oneof(fc.nat(3), fc.nat(300), fc.constant(Infinity));

  it('equals visiting each tick of a cron, across changes of the clocks', () => {
    const spans = fc.oneof(fc.nat(2000), fc.nat(4 * HOUR), fc.nat(9 * DAY));
    fc.assert(
      fc.property(crons, nearChange, spans, keeps, (cron, { timeZone, time }, span, keep) =>
        expectSameAsVisiting({ cron, timeZone }, time, time + span, keep),
      ),
      { seed: 5, numRuns: 1500 },
    );
  });

  it.each(CHANGES)('cuts at each tick around the change in $timeZone', ({ timeZone, at }) => {
    for (const cron of ['30 0-3,23 * * *', '0,30 0-3,23 * * *', '*/30 0-3 * * *', '0 * * * *']) {
      for (let keep = 0; keep < 16; keep++) {
        expectSameAsVisiting({ cron, timeZone }, at - 3 * HOUR, at + 3 * HOUR, keep);
        expectSameAsVisiting({ cron, timeZone }, at - 3 * HOUR, at, keep);
      }
    }
  });

  it.each(['Europe/Madrid', 'UTC'])('equals visiting each tick of years in %s', (timeZone) => {
    for (const cron of ['30 2 * * *', '0 0 L * ?', '0 0 29 2 *']) {
      expectSameAsVisiting({ cron, timeZone }, Date.UTC(2020, 0, 1), Date.UTC(2029, 0, 1), 2);
    }
  });

  it('equals visiting each tick of a period', () => {
    const periods = fc.integer({ min: 10, max: 5000 });
    fc.assert(
      fc.property(periods, fc.nat(), fc.nat(20_000), keeps, (every, first, span, keep) =>
        expectSameAsVisiting({ every }, first, first + span, keep),
      ),
      { seed: 6, numRuns: 300 },
    );
  });

  it.each(['Europe/Madrid', 'UTC'])('counts each second of a year in %s', (timeZone) => {
    const [first, until] = [Date.UTC(2027, 0, 1), Date.UTC(2028, 0, 1)];
    expect(splitTicks({ cron: '* * * * * *', timeZone }, first, until + 999, 10)).toEqual({
      dropped: 365 * 86_400 + 1 - 10,
      lastDropped: until - 10_000,
      firstKept: until - 9000,
    });
  });
});

describe('memoize', () => {
  it('remembers no more than its limit', () => {
    const computed = [];
    const remembered = memoize(2, (key) => computed.push(key));
    ['a', 'b', 'a', 'b', 'c', 'a'].forEach((key) => remembered(key));
    expect(computed).toEqual(['a', 'b', 'c', 'a']);
  });
});
