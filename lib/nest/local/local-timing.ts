import { show } from '../../support/show.js';
import type { ScheduleContext } from '../../task/schedule/kind.js';
import {
  advance,
  firstPosition,
  type Position,
  positionAfterRun,
} from '../../task/schedule/position.js';
import { hasRules, rulesOf } from '../../task/schedule/rules.js';
import { kindOf, parseWhen, type Schedule } from '../../task/schedule/schedule.js';
import { isOff } from '../../time/cron-text.js';
import { checkDuration } from '../../time/duration.js';
import { processZone } from '../../time/zone.js';

/** When a local job runs. Times are milliseconds. */
export interface LocalTiming {
  /** True if the times are dates. False if they are on the monotonic clock, which ignores clock changes. */
  readonly followsWallClock: boolean;
  /** Whether the next tick counts from the end of a run. */
  readonly afterRun?: boolean;
  first(now: number): Position;
  /** Returns the position that follows a tick, skipping all ticks up to `now`. */
  next(position: Position, now: number): Position;
}

/** The position of a job that has no tick to come. */
export const NO_TICK: Position = { tickAt: null, ticksPassed: undefined };

/** Validates a schedule as the cluster does, except that a period may be as short as 1 ms. */
export function localTiming(when: unknown, context: ScheduleContext): LocalTiming {
  const given = (typeof when === 'object' ? when : null) as Record<string, unknown> | null;
  const key = ['fixedRate', 'fixedDelay'].find(
    (it) => given?.[it] !== undefined && !isOff(given[it]),
  );
  const timeZone = context.timeZone ?? processZone();
  const parsed = parseWhen(key ? { ...given, [key]: '1s' } : when, { ...context, timeZone });
  const { calendar } = rulesOf(parsed);
  if (parsed.type === 'dependsOn' || calendar !== undefined) {
    const what = calendar === undefined ? 'dependsOn' : `the calendar ${show(calendar)}`;
    throw new Error(`${what} needs the cluster, so this job cannot stay on every node`);
  }
  if (parsed.type === 'delay') {
    const first = (now: number): Position => ({ ...NO_TICK, tickAt: now + parsed.delay });
    return { followsWallClock: false, first, next: () => NO_TICK };
  }
  const schedule: Schedule = { ...parsed };
  if ('period' in schedule) {
    schedule.period = Math.max(1, checkDuration(given![schedule.type], schedule.type));
  }
  return {
    followsWallClock: !('period' in schedule) || hasRules(schedule),
    afterRun: kindOf(schedule).tickAfterRun !== undefined,
    first: (now) =>
      schedule.type === 'once' && schedule.at < now ? NO_TICK : firstPosition(schedule, now),
    next(position, now) {
      const passed = advance(schedule, position, now);
      return positionAfterRun(schedule, passed, now) ?? passed;
    },
  };
}
