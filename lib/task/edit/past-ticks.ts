// Which ticks a backfill asks for.
import { show } from '../../support/show.js';
import { checkBoolean, checkKeys } from '../../support/validation.js';
import { instantOf, lastInstantOf, parseTime, type StoredTime } from '../../time/date-time.js';
import { MAX_BACKFILL_TICKS, ticksOfBackfill } from '../backfill.js';
import type { Policy } from '../policy.js';
import { planLoss } from '../run/plan.js';
import { FIRST_DAY } from '../schedule/calendar-rule.js';
import { firstPosition, type Position, ticksFrom } from '../schedule/position.js';
import { rulesOf } from '../schedule/rules.js';
import { type Schedule, summarizeSchedule } from '../schedule/schedule.js';
import { isClaimed, type Task } from '../task.js';
import { cadenceOf, effectiveSchedule } from '../timing.js';
import type { BackfillRange } from '../control-views.js';

/** A checked `BackfillRange`. */
export interface ParsedRange {
  readonly given: BackfillRange;
  readonly from: StoredTime;
  readonly to: StoredTime;
  readonly skipSucceeded: boolean;
}

// `to: new Date()` comes from the app's clock, which may be a little ahead of the database's.
const CLOCK_SKEW_MS = 5000;

/** Checks the range of a backfill, as far as that is possible without its task. */
export function parseRange(range: BackfillRange): ParsedRange {
  const { from, to, skipSucceeded } = checkKeys(
    range,
    ['from', 'to', 'skipSucceeded'],
    'the range',
  );
  return {
    given: range,
    from: parseTime(from, 'from', 'start'),
    to: parseTime(to, 'to', 'end'),
    skipSucceeded: checkBoolean(skipSucceeded ?? false, 'skipSucceeded'),
  };
}

/** Returns the zone in which the wall-clock times of a task's range are read. */
export function zoneOfRange(task: Task, moduleZone?: string): string {
  return rulesOf(effectiveSchedule(task)).timeZone ?? moduleZone ?? task.homeZone ?? 'UTC';
}

/** Returns the ticks of a task's schedule in a past range, oldest first. Throws if it cannot be backfilled. */
export function pastTicks(
  task: Task,
  range: ParsedRange,
  now: number,
  moduleZone?: string,
): number[] {
  const schedule = { ...effectiveSchedule(task), [FIRST_DAY]: undefined, initialDelay: undefined };
  if (cadenceOf(task) === undefined) {
    throw new Error(
      `only a cron, every or fixedRate has past ticks, and its schedule is ${summarizeSchedule(schedule)}`,
    );
  }
  const { from, to } = instantsOf(range, zoneOfRange(task, moduleZone), now);
  const ticks: number[] = [];
  for (const tick of ticksFrom(schedule, positionFrom(task, schedule, from))) {
    if (tick > to) break;
    if (tick >= from && ticks.push(tick) > MAX_BACKFILL_TICKS) {
      throw new Error(
        `a backfill takes up to ${MAX_BACKFILL_TICKS} ticks, and there are more from ` +
          `${show(range.given.from)} to ${show(range.given.to)}`,
      );
    }
  }
  return ticks;
}

/**
 * Leaves out the ticks that are running, wait for a retry or are queued already. An overdue tick stays in,
 * because `misfire` may drop it. If it does run as a regular tick, that takes it out of the backfill.
 */
export function withoutBegunTicks(task: Task, ticks: readonly number[], policy: Policy): number[] {
  const running = isClaimed(task) ? planLoss(task, policy).run?.scheduledAt : undefined;
  const begun = new Set([
    running,
    task.nextAttempt?.scheduledAt,
    ...ticksOfBackfill(task.backfill),
  ]);
  return ticks.filter((tick) => !begun.has(tick));
}

function instantsOf(
  range: ParsedRange,
  timeZone: string,
  now: number,
): { from: number; to: number } {
  const { given } = range;
  const [from, to] = [instantOf(range.from, timeZone), lastInstantOf(range.to, timeZone)];
  // A day alone is in the past once it has begun.
  const startOfTo = instantOf(parseTime(given.to, 'to', 'start'), timeZone);
  if (to < from) throw new Error(`to ${show(given.to)} is before from ${show(given.from)}`);
  if (Math.max(from, startOfTo) > now + CLOCK_SKEW_MS) {
    const key = from > now + CLOCK_SKEW_MS ? 'from' : 'to';
    throw new Error(`a backfill runs past ticks, and ${key} ${show(given[key])} is in the future`);
  }
  return { from, to: Math.min(to, now) };
}

function positionFrom(task: Task, schedule: Schedule, from: number): Position {
  if (schedule.type !== 'fixedRate' || schedule.startAt !== undefined) {
    return firstPosition(schedule, from - 1);
  }
  // A rate without a start has only its own ticks to tell its phase.
  const tick =
    task.tickAt ??
    task.createdAt + (task.schedule.type === 'fixedRate' ? (task.schedule.initialDelay ?? 0) : 0);
  return firstPosition(
    schedule,
    tick - Math.floor((tick - from) / schedule.period) * schedule.period,
  );
}
