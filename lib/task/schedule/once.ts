import { show } from '../../support/show.js';
import type { Duration } from '../../time/duration.js';
import type { ScheduleKind } from './kind.js';

/** When a one-off task runs: at a time, or after a delay on the database's clock. */
export type OneOffSchedule = Date | { delay: Duration };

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

/** Checks the time of a one-off. */
export function parseDate(date: Date): StoredOnce {
  const at = date.getTime();
  if (at >= 0 && at <= LAST_DATE) return { type: 'once', at };
  throw new Error(`the time must be a valid Date from 1970 to 9999, got ${show(date)}`);
}
