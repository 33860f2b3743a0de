import { type CalendarDay, calendarDay } from './cron-fields.js';
import type { CronFields } from './cron-syntax.js';
import type { DaySet } from './days.js';
import { DAY, firstWhere } from './zone-rules.js';

const LAST_YEAR = 9999;

/**
 * The times that a cron matches on a wall clock, which has no zone and no daylight saving. Times are
 * seconds since that clock showed the start of 1970.
 */
export class WallClockTimes {
  /** How many times a matching day has. */
  readonly perDay: number;
  private readonly seconds: readonly number[];
  private readonly minutes: readonly number[];
  private readonly hours: readonly number[];

  /** With `eitherDay`, a day need only match one of the two day fields. */
  constructor(
    private readonly fields: CronFields,
    private readonly eitherDay: boolean,
    /** The matching days. */
    readonly days: DaySet = (from) => this.firstDayFrom(from),
  ) {
    this.seconds = fields.second.values;
    this.minutes = fields.minute.values;
    this.hours = fields.hour.values;
    this.perDay = this.hours.length * this.minutes.length * this.seconds.length;
  }

  /** Whether the cron ever matches. In 28 years, each month has had every possible length and first weekday. */
  exist(): boolean {
    return this.firstDayFrom(0, 1970 + 28) !== Infinity;
  }

  /** Returns the same times of day on other days. */
  onDays(days: DaySet): WallClockTimes {
    return new WallClockTimes(this.fields, this.eitherDay, days);
  }

  /** The first time at or after `from`; Infinity if there is none up to the year 9999. */
  firstFrom(from: number): number {
    const today = Math.floor(from / DAY);
    const passed = this.countInDay(from - today * DAY);
    const day = this.days(passed < this.perDay ? today : today + 1);
    return day * DAY + this.timeOfDay(day === today ? passed : 0);
  }

  /** Counts the matching times from `from`, inclusive, to `to`, exclusive. */
  count(from: number, to: number): number {
    let total = 0;
    let day = this.days(Math.floor(from / DAY));
    for (; from < to && day * DAY < to; day = this.days(day + 1)) {
      total += this.countInDay(to - day * DAY) - this.countInDay(from - day * DAY);
    }
    return total;
  }

  /** Returns the first matching day at or after `from`. Both count days since 1970. */
  private firstDayFrom(from: number, lastYear = LAST_YEAR): number {
    const date = new Date(from * DAY * 1000);
    const year = date.getUTCFullYear();
    let start = from - (date.getUTCDate() - 1);
    for (let month = date.getUTCMonth(); month < (lastYear + 1 - year) * 12; month++) {
      const end = Date.UTC(year, month + 1) / 1000 / DAY;
      if (this.fields.month.values.includes((month % 12) + 1)) {
        for (let day = Math.max(from, start); day < end; day++) {
          if (this.matches(calendarDay(day, start, end))) return day;
        }
      }
      start = end;
    }
    return Infinity;
  }

  private matches(date: CalendarDay): boolean {
    const { day, weekday } = this.fields;
    if (this.eitherDay) return day.matches(date) || weekday.matches(date);
    return day.matches(date) && weekday.matches(date);
  }

  /** Counts the matching times before this second, on a matching day. */
  private countInDay(second: number): number {
    if (second <= 0) return 0;
    if (second >= DAY) return this.perDay;
    const { hours, minutes, seconds } = this;
    const hour = Math.floor(second / 3600);
    const minute = Math.floor(second / 60) % 60;
    const inMinute = minutes.includes(minute) ? countBelow(seconds, second % 60) : 0;
    const inHour = countBelow(minutes, minute) * seconds.length + inMinute;
    const perHour = minutes.length * seconds.length;
    return countBelow(hours, hour) * perHour + (hours.includes(hour) ? inHour : 0);
  }

  /** Returns the second of the day at which a matching day has its time number `index`, counted from 0. */
  private timeOfDay(index: number): number {
    const { hours, minutes, seconds } = this;
    const minuteIndex = Math.floor(index / seconds.length);
    return (
      hours[Math.floor(minuteIndex / minutes.length)]! * 3600 +
      minutes[minuteIndex % minutes.length]! * 60 +
      seconds[index % seconds.length]!
    );
  }
}

function countBelow(values: readonly number[], limit: number): number {
  return firstWhere(0, values.length, (index) => values[index]! >= limit);
}
