// `times` is counted as the ticks pass, and not from `startAt` at each tick. So an old schedule costs no
// more than a new one, and a later change to a calendar's past neither adds a tick nor takes one away.
import { countTicks, nthTick } from '../../time/cadence.js';
import { DAY_MS } from '../../time/days.js';
import { rangeOf } from './bounds.js';
import { FIRST_DAY } from './calendar-rule.js';
import { rulesOf } from './rules.js';
import { kindOf, type Schedule } from './schedule.js';

/** How far a schedule has come. */
export interface Position {
  /** The first tick that has not passed. Null if there is none, or if the clock does not tell. */
  readonly tickAt: number | null;
  /** How many ticks have passed since `startAt`. Only a schedule with `times` counts them. */
  readonly ticksPassed: number | undefined;
}

// A `startAt` on 1 January 1970 is earlier than the epoch in some zones, and a calendar may move it back.
const BEFORE_ANY_START = -31 * DAY_MS;

/** Returns the position of a schedule that begins at `start`. */
export function firstPosition(schedule: Schedule, start: number): Position {
  return positionAt(schedule, kindOf(schedule).firstTick(schedule, start), start);
}

/** Like `firstPosition`. But a schedule that has yet to start loses no tick that its calendar moves before `now`. */
export function positionOfNewTask(schedule: Schedule, now: number): Position {
  const rules = rulesOf(schedule);
  const mayMoveBack = rules.onHoliday === 'previous' && (rangeOf(rules).from ?? -Infinity) >= now;
  return firstPosition(schedule, mayMoveBack ? BEFORE_ANY_START : now);
}

/** Returns the position whose next tick is `tick`, if the bounds allow that. `known` replaces counting. */
export function positionAt(
  schedule: Schedule,
  tick: number | null,
  now: number,
  known?: number,
): Position {
  const { times, endAt } = rulesOf(schedule);
  // A cadence applies `endAt` itself, before its calendar moves a tick.
  const isPastEnd =
    endAt !== undefined && 'period' in schedule && (tick ?? 0) > rangeOf(schedule).until!;
  const tickAt = isPastEnd ? null : tick;
  if (times === undefined) return { tickAt, ticksPassed: undefined };
  const ticksPassed = known ?? countBefore(schedule, tick ?? now, times);
  return { tickAt: ticksPassed < times ? tickAt : null, ticksPassed };
}

/** Returns the position after all ticks up to and including `time` have passed. */
export function advance(schedule: Schedule, position: Position, time: number): Position {
  const { tickAt, ticksPassed = 0 } = position;
  if (tickAt === null || tickAt > time) return position;
  const kind = kindOf(schedule);
  const next = kind.nextTick?.(schedule, tickAt, time) ?? null;
  const { times } = rulesOf(schedule);
  if (times === undefined) return positionAt(schedule, next, time);
  const cadence = kind.cadence?.(schedule);
  const passed = cadence ? countTicks(cadence, tickAt, time, times - ticksPassed) : 1;
  return positionAt(schedule, next, time, ticksPassed + passed);
}

/** Returns the position after a run has ended, for a schedule that counts from there. */
export function positionAfterRun(
  schedule: Schedule,
  { ticksPassed }: Position,
  endedAt: number,
): Position | undefined {
  const tick = kindOf(schedule).tickAfterRun?.(schedule, endedAt);
  if (tick === undefined) return undefined;
  const { from = tick } = rangeOf(rulesOf(schedule));
  return positionAt(schedule, Math.max(tick, from), endedAt, ticksPassed);
}

/** Returns `time`, or the schedule's last tick if `times` ends it earlier. */
export function clampToTimes(schedule: Schedule, position: Position, time: number): number {
  const { tickAt, ticksPassed = 0 } = position;
  const { times } = rulesOf(schedule);
  const cadence = times === undefined ? undefined : kindOf(schedule).cadence?.(schedule);
  if (cadence === undefined || tickAt === null || tickAt >= time) return time;
  return nthTick(cadence, tickAt, time, times! - ticksPassed) ?? time;
}

/** Returns the ticks from a position on, as far as the clock tells them. */
export function* ticksFrom(schedule: Schedule, position: Position): Generator<number> {
  for (let at = position; at.tickAt !== null; at = advance(schedule, at, at.tickAt)) {
    yield at.tickAt;
  }
}

/** Returns up to `count` of the `ticksFrom` a position. */
export function firstTicksFrom(schedule: Schedule, position: Position, count: number): number[] {
  const ticks: number[] = [];
  if (count === 0) return ticks;
  for (const tick of ticksFrom(schedule, position)) if (ticks.push(tick) === count) break;
  return ticks;
}

/** Counts the ticks from `startAt` that come before a time. Ticks that follow from runs count only as they pass. */
function countBefore(schedule: Schedule, time: number, limit: number): number {
  const whole = { ...schedule, [FIRST_DAY]: undefined };
  const kind = kindOf(whole);
  const cadence = kind.cadence?.(whole);
  const first = cadence ? kind.firstTick(whole, BEFORE_ANY_START) : null;
  return first === null || first >= time ? 0 : countTicks(cadence!, first, time - 1, limit);
}
