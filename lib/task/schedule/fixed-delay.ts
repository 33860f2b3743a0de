import type { Duration } from '../../time/duration.js';
import type { ScheduleKind } from './kind.js';
import { periodic, type Periodic } from './period.js';

/** Runs a fixed time after the last run ended, on whichever node. */
export interface FixedDelaySchedule {
  /** The time from the end of a run to the next, at least 10 ms. */
  fixedDelay: Duration;
  /** The wait before the first tick, from when the task is first declared. Default 0. */
  initialDelay?: Duration;
}

/** Ticks one period after each run has ended. */
export const fixedDelay: ScheduleKind<Periodic<'fixedDelay'>> = {
  ...periodic('fixedDelay', (period) => `${period} after each run`),
  tickAfterRun: ({ period }, endedAt) => endedAt + period,
};
