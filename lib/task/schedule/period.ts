import { show } from '../../support/show.js';
import { checkDuration, formatDuration } from '../../time/duration.js';
import { BOUND_KEYS, hasWallClockBound, rangeOf, type StoredBounds } from './bounds.js';
import type { ScheduleKind } from './kind.js';

const MIN_PERIOD_MS = 10;

/** The stored form of a fixed rate or a fixed delay. */
export type Periodic<Type> = StoredBounds & { type: Type; period: number; initialDelay?: number };

/** The methods that a fixed rate and a fixed delay share. `inWords` describes a formatted period. */
export function periodic<Type extends 'fixedRate' | 'fixedDelay'>(
  type: Type,
  inWords: (period: string) => string,
): ScheduleKind<Periodic<Type>> {
  const describe = (period: number): string => inWords(formatDuration(period));
  return {
    firstTick: (schedule, start) =>
      Math.max(start + (schedule.initialDelay ?? 0), rangeOf(schedule).from ?? -Infinity),
    // A change must not cause a run at once, so the task waits one period or its new `initialDelay`.
    tickAfterChange(schedule, now, startsAnew) {
      const { period, initialDelay } = schedule;
      const { from = now } = rangeOf(schedule);
      return from > now ? from : now + (startsAnew ? (initialDelay ?? period) : period);
    },
    rules: BOUND_KEYS,
    parse(given, { initialDelay, timeZone, rules }) {
      const period = checkDuration(given[type], type);
      const zone = hasWallClockBound(rules) ? { timeZone } : {};
      if (period >= MIN_PERIOD_MS) return { type, period, initialDelay, ...zone, ...rules };
      throw new Error(
        `a period of ${show(given[type])} is under the ${MIN_PERIOD_MS} ms that a cluster can share; ` +
          'keep such a job on each node with @OnEveryNode()',
      );
    },
    summarize: ({ period }) => describe(period).toLowerCase(),
    describe: ({ period }) => ({ type, description: describe(period), periodMs: period }),
  };
}
