// The ticks of a schedule, found by walking through the days one at a time. It shares no code with lib.
import fc from 'fast-check';

export const DAY = 86_400_000;
const QUARTER_HOUR = 900_000;
const NAMES = ['SUN', 'MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT'];

export const addDays = (day: string, days: number) =>
  new Date(Date.parse(day) + days * DAY).toISOString().slice(0, 10);

const formats = new Map<string, Intl.DateTimeFormat>();

/** What a zone's clock shows, as `2027-01-31T09:00`. */
export function wallClock(instant: number, timeZone: string): string {
  if (!formats.has(timeZone)) {
    const style = { dateStyle: 'short', timeStyle: 'short' } as const;
    formats.set(timeZone, new Intl.DateTimeFormat('sv-SE', { timeZone, ...style }));
  }
  return formats.get(timeZone)!.format(instant).replace(' ', 'T');
}

const instants = new Map<string, number>();

/** The first moment at which a zone's clock shows a time, or a later one. */
export function instantOf(wall: string, timeZone: string): number {
  const key = `${wall} ${timeZone}`;
  let instant = instants.get(key) ?? Date.parse(`${wall}Z`) - 15 * 3_600_000;
  while (wallClock(instant + 12 * QUARTER_HOUR, timeZone) < wall) instant += 4 * QUARTER_HOUR;
  while (wallClock(instant, timeZone) < wall) instant += QUARTER_HOUR;
  instants.set(key, instant);
  return instant;
}

export function isWorked({ weekend, holidays, workdays }, day: string): boolean {
  if (workdays.includes(day)) return true;
  return !holidays.includes(day) && !weekend.includes(NAMES[new Date(day).getUTCDay()]);
}

/** The day on which the ticks of a day run, or undefined if they are dropped. */
export function landingDay({ onHoliday, businessDay, calendar: name }, calendar, day: string) {
  if (name === undefined) return day;
  if (businessDay !== undefined) {
    const worked = Array.from({ length: 31 }, (_, n) => addDays(`${day.slice(0, 7)}-01`, n))
      .filter((it) => it.startsWith(day.slice(0, 7)))
      .filter((it) => isWorked(calendar, it));
    return worked.at(businessDay > 0 ? businessDay - 1 : businessDay) === day ? day : undefined;
  }
  while (!isWorked(calendar, day)) {
    if (onHoliday !== 'next' && onHoliday !== 'previous') return undefined;
    day = addDays(day, onHoliday === 'next' ? 1 : -1);
  }
  return day;
}

/** The wall-clock times from `startAt` up to a day, before the calendar drops or moves any. */
export function plainTicks({ every, cron, startAt, endAt = '9999' }, lastDay: string): string[] {
  const ticks: string[] = [];
  const [startDay, startTime] = startAt.split('T');
  let [days, months] = [0, 0];
  for (let day = startDay; day <= lastDay; day = addDays(day, 1), days++) {
    const date = Number(day.slice(8));
    const isLastOfMonth = addDays(day, 1).endsWith('-01');
    if (date === 1 && days > 0) months++;
    if (cron) {
      const [minute, hours, ofMonth, , ofWeek] = cron.split(' ');
      const isInMonth = ofMonth === '*' || (ofMonth === 'L' ? isLastOfMonth : +ofMonth === date);
      if (!isInMonth || (ofWeek !== '*' && ofWeek !== NAMES[new Date(day).getUTCDay()])) continue;
      ticks.push(...hours.split(',').map((hour) => `${day}T${hour}:${minute}`));
    } else if (every.days || every.weeks) {
      if (days % (every.days ?? 7 * every.weeks) === 0) ticks.push(`${day}T${startTime}`);
    } else if (months % (every.months ?? 12 * every.years) === 0) {
      const wanted = Number(startDay.slice(8));
      if (date === wanted || (isLastOfMonth && date < wanted)) ticks.push(`${day}T${startTime}`);
    }
  }
  return ticks.filter((tick) => tick >= startAt && tick <= endAt);
}

/** The ticks that come from the days up to `lastDay`, in order. */
export function ticksOf(schedule, calendar, lastDay: string): number[] {
  const landed = plainTicks(schedule, lastDay).flatMap((tick) => {
    const day = landingDay(schedule, calendar, tick.slice(0, 10));
    return day === undefined ? [] : instantOf(day + tick.slice(10), schedule.timeZone);
  });
  return [...new Set(landed)].sort((a, b) => a - b).slice(0, schedule.times);
}

/** Late 2027, so that the next months have changes of the clock, short months and a leap day. */
export const FIRST_DAY = '2027-08-25';

const dayWithin = (days: number) => fc.nat(days).map((n) => addDays(FIRST_DAY, n));
const optional = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });

/** Holidays come in runs, as they do around the new year. */
export const calendarsWithin = (days: number) =>
  fc
    .record({
      weekend: fc.constantFrom(['SAT', 'SUN'], ['FRI', 'SAT'], ['SUN'], []),
      runs: fc.array(fc.tuple(dayWithin(days), fc.integer({ min: 1, max: 6 })), {
        maxLength: 20,
        size: 'max',
      }),
      workdays: fc.array(dayWithin(days), { maxLength: 20, size: 'max' }),
    })
    .map(({ weekend, runs, workdays }) => ({
      weekend,
      holidays: runs
        .flatMap(([day, length]) => Array.from({ length }, (_, n) => addDays(day, n)))
        .filter((day) => !workdays.includes(day)),
      workdays,
    }));

// Their clocks change at 02:00, at midnight, by half an hour, and never.
export const zones = fc.constantFrom(
  'Europe/Berlin',
  'America/New_York',
  'America/Havana',
  'America/Santiago',
  'Australia/Lord_Howe',
  'Asia/Seoul',
);

const timeOfDay = fc.constantFrom('00:00', '00:30', '01:30', '02:00', '02:30', '09:00', '23:30');
const count = fc.integer({ min: 1, max: 3 });
const onHoliday = fc.record({
  calendar: fc.constant('c'),
  onHoliday: fc.constantFrom('skip', 'next', 'previous'),
});
const intervals = fc
  .tuple(fc.constantFrom('days', 'weeks', 'months', 'months', 'years'), count)
  .map(([unit, n]) => ({ every: { [unit]: n } }));
const crons = (days: string[]) =>
  fc
    .tuple(
      fc.constantFrom('30 00', '30 02', '00 09', '00 09,17', '30 02,23'),
      fc.constantFrom(...days),
    )
    .map((fields) => ({ cron: fields.join(' ') }));

const patterns = fc.oneof(
  fc.tuple(intervals, optional(onHoliday)),
  fc.tuple(crons(['* * *', 'L * *', '1 * *', '31 * *', '* * MON']), optional(onHoliday)),
  fc.tuple(
    crons(['* * *']),
    fc.record({ calendar: fc.constant('c'), businessDay: fc.constantFrom(1, 3, 20, -1, -2) }),
  ),
);

/** Schedules that start in the `days` from `FIRST_DAY`, often at the end of a month. */
export const schedulesWithin = (days: number) =>
  fc
    .record({
      pattern: patterns,
      timeZone: zones,
      start: fc.oneof(dayWithin(days), fc.constantFrom('2027-08-29', '2027-08-30', '2027-08-31')),
      startTime: timeOfDay,
      length: optional(fc.integer({ min: 40, max: 500 })),
      endTime: timeOfDay,
      times: optional(fc.integer({ min: 1, max: 40 })),
    })
    .map(({ pattern: [ticks, rule], timeZone, start, startTime, length, endTime, times }) => ({
      ...ticks,
      ...rule,
      timeZone,
      startAt: `${start}T${startTime}`,
      endAt: length && `${addDays(start, length)}T${endTime}`,
      times,
    })) as fc.Arbitrary<any>;
