import { show } from '../../support/show.js';
import { type DateTime, instantOf, parseTime } from '../../time/date-time.js';
import type { Duration } from '../../time/duration.js';
import { processZone } from '../../time/zone.js';
import type { ScheduleKind } from './kind.js';

/** One run at a time, which may be on a zone's wall clock. */
export interface AtSchedule {
  /** The time of the run. A day alone is its start. */
  at: DateTime;
  /** The zone of a wall-clock time. Default: the module's `timeZone`, else the process's. */
  timeZone?: string;
}

/** When a one-off task runs: at a time, or after a delay on the database's clock. */
export type OneOffSchedule = Date | AtSchedule | { delay: Duration };

type StoredOnce = { type: 'once'; at: number };

const LAST_DATE = Date.UTC(9999, 11, 31);

/** Ticks once. The task ends with that run. */
export const once: ScheduleKind<StoredOnce> = {
  firstTick: ({ at }) => at,
  summarize: ({ at }) => `at ${new Date(at).toISOString()}`,
  describe: ({ type, at }) => ({
    type,
    description: `Once, at ${new Date(at).toISOString()}`,
    at: new Date(at),
  }),
};

/** Checks the `at` of a one-off. */
export function parseAt(at: unknown, timeZone = processZone()): StoredOnce {
  return parseDate(new Date(instantOf(parseTime(at, 'at', 'start'), timeZone)));
}

/** Checks the time of a one-off. */
export function parseDate(date: Date): StoredOnce {
  const at = date.getTime();
  if (at >= 0 && at <= LAST_DATE) return { type: 'once', at };
  throw new Error(`the time must be a valid Date from 1970 to 9999, got ${show(date)}`);
}
