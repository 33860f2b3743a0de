import type { ScheduleContext } from '../../task/schedule/kind.js';
import { parseWhen } from '../../task/schedule/schedule.js';
import { nextTick } from '../../time/cadence.js';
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
  const kind = ['fixedRate', 'fixedDelay'].find((key) => isPeriod(given?.[key]));
  const schedule = parseWhen(kind ? { ...given, [kind]: '1s' } : when, context);
  switch (schedule.type) {
    case 'fixedRate':
    case 'fixedDelay': {
      const period = Math.max(1, checkDuration(given![schedule.type], schedule.type));
      const afterRun = schedule.type === 'fixedDelay';
      return {
        followsWallClock: false,
        afterRun,
        first: (now) => now + (schedule.initialDelay ?? 0),
        next: (tick, now) => now + period - (afterRun ? 0 : (now - tick) % period),
      };
    }
    case 'cron': {
      const cadence = { ...schedule, timeZone: schedule.timeZone ?? processZone() };
      return {
        followsWallClock: true,
        first: (now) => nextTick(cadence, now + (schedule.initialDelay ?? 0)),
        next: (_, now) => nextTick(cadence, now),
      };
    }
    case 'once':
      return once(true, (now) => (schedule.at >= now ? schedule.at : null));
    case 'delay':
      return once(false, (now) => now + schedule.delay);
    case 'off':
      return once(false, () => null);
    case 'dependsOn':
      throw new Error('dependsOn needs the cluster, so this job cannot stay on every node');
  }
}

function once(followsWallClock: boolean, first: LocalTiming['first']): LocalTiming {
  return { followsWallClock, first, next: () => null };
}

function isPeriod(value: unknown): boolean {
  return value !== undefined && !isOff(value);
}
