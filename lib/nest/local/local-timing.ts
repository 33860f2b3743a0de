import type { ScheduleContext } from '../../task/schedule/kind.js';
import { kindOf, parseWhen } from '../../task/schedule/schedule.js';
import { isOff } from '../../time/cron-text.js';
import { checkDuration } from '../../time/duration.js';
import { processZone } from '../../time/zone.js';

/** When a local job runs. Times are milliseconds, and null means never. */
export interface LocalTiming {
  /** True if the times are dates. False if they are on the monotonic clock, which ignores clock changes. */
  readonly followsWallClock: boolean;
  /** Whether the next tick counts from the end of a run. */
  readonly afterRun?: boolean;
  first(now: number): number | null;
  /** Returns the tick that follows `tick`, skipping all ticks up to `now`. */
  next(tick: number, now: number): number | null;
}

/** Validates a schedule as the cluster does, except that a period may be as short as 1 ms. */
export function localTiming(when: unknown, context: ScheduleContext): LocalTiming {
  const given = (typeof when === 'object' ? when : null) as Record<string, unknown> | null;
  const key = ['fixedRate', 'fixedDelay'].find(
    (it) => given?.[it] !== undefined && !isOff(given[it]),
  );
  const parsed = parseWhen(key ? { ...given, [key]: '1s' } : when, context);
  if (parsed.type === 'dependsOn') {
    throw new Error('dependsOn needs the cluster, so this job cannot stay on every node');
  }
  if (parsed.type === 'delay') {
    return { followsWallClock: false, first: (now) => now + parsed.delay, next: () => null };
  }
  const schedule = { ...parsed };
  if (schedule.type === 'cron') schedule.timeZone ??= processZone();
  if ('period' in schedule) {
    schedule.period = Math.max(1, checkDuration(given![schedule.type], schedule.type));
  }
  const kind = kindOf(schedule);
  return {
    followsWallClock: !('period' in schedule),
    afterRun: kind.tickAfterRun !== undefined,
    first: (now) =>
      schedule.type === 'once' && schedule.at < now ? null : kind.firstTick(schedule, now),
    next: (tick, now) =>
      kind.tickAfterRun?.(schedule, now) ?? kind.nextTick?.(schedule, tick, now) ?? null,
  };
}
