import type { Duration } from '../../time/duration.js';
import { rangeOf } from './bounds.js';
import type { ScheduleKind } from './kind.js';
import { periodic, type Periodic } from './period.js';

/** Runs from start to start, without drift. */
export interface FixedRateSchedule {
  /** The time between two ticks, at least 10 ms. */
  fixedRate: Duration;
  /** The wait before the first tick, from when the task is first declared. Default 0. */
  initialDelay?: Duration;
}

const common = periodic('fixedRate', (period) => `Every ${period}`);

/** Ticks at whole periods from its `startAt` or its first tick, however long the runs take. */
export const fixedRate: ScheduleKind<Periodic<'fixedRate'>> = {
  ...common,
  firstTick(schedule, start) {
    const { from = start } = rangeOf(schedule);
    return from < start ? nextTick(schedule, from, start - 1) : common.firstTick(schedule, start);
  },
  tickAfterChange: (schedule, now, startsAnew) =>
    schedule.startAt === undefined ? common.tickAfterChange!(schedule, now, startsAnew) : undefined,
  nextTick,
  cadence: (schedule) => ({ every: schedule.period, until: rangeOf(schedule).until }),
};

function nextTick({ period }: Periodic<'fixedRate'>, tick: number, time: number): number {
  return time + period - ((time - tick) % period);
}
