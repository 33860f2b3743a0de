import type { Duration } from '../../time/duration.js';
import type { ScheduleKind } from './kind.js';
import { periodic, type Periodic } from './period.js';

/** Runs from start to start, without drift. */
export interface FixedRateSchedule {
  /** The time between two ticks, at least 10 ms. */
  fixedRate: Duration;
  /** The wait before the first tick, from when the task is first declared. Default 0. */
  initialDelay?: Duration;
}

/** Ticks at whole periods from its first tick, however long the runs take. */
export const fixedRate: ScheduleKind<Periodic<'fixedRate'>> = {
  ...periodic('fixedRate', (period) => `Every ${period}`),
  nextTick: ({ period }, tick, time) => time + period - ((time - tick) % period),
  cadence: ({ period }) => ({ every: period }),
};
