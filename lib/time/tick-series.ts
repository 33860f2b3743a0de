import type { CalendarRule } from './calendar.js';

/** The ticks of one kind of cadence. Times are epoch milliseconds. */
export interface TickSeries {
  /** Returns the first tick strictly after `after`, or null if there is none. */
  next(after: number): number | null;
  /** Returns the ticks after `after`, up to and including `until`. */
  between(after: number, until: number): Ticks;
  /** Counts those ticks up to `limit`, if that is quicker than `between` over decades. */
  count?(after: number, until: number, limit: number): number;
}

/** Consecutive ticks. */
export interface Ticks {
  readonly count: number;
  /** Returns the nth tick, counted from 1. */
  readonly nth: (n: number) => number;
}

/** What the cadences that follow a wall clock share. The bounds apply before the calendar moves a tick. */
export interface WallClockCadence extends CalendarRule {
  readonly timeZone: string;
  /** The earliest tick. */
  readonly from?: number;
  /** The latest tick. */
  readonly until?: number;
  /** Leaves out the ticks of earlier days, because they ran under an earlier calendar. */
  readonly firstDay?: number;
}
