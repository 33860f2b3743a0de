import { type Cadence, nextTick } from '../time/cadence.js';
import { isStoppedByAll } from './holders.js';
import type { Policy } from './policy.js';
import type { Schedule } from './schedule/schedule.js';
import { firstOpenTick, isClaimed, type Task } from './task.js';

type Timed = Pick<Task, 'schedule' | 'override' | 'homeZone'>;

const HUNG_AFTER_MS = 3_600_000;
const HUNG_AFTER_TICKS = 3;

/** The schedule that holds: the table's, else the code's. A cron always has its zone. */
export function effectiveSchedule({ schedule, override, homeZone }: Timed): Schedule {
  if (schedule.type === 'once') return schedule;
  if (override?.cron === '-') return { type: 'off' };
  const code = schedule.type === 'cron' ? schedule : undefined;
  const cron = override?.cron ?? code?.cron;
  if (cron === undefined) return schedule;
  return {
    type: 'cron',
    cron,
    timeZone: override?.timeZone ?? code?.timeZone ?? homeZone ?? 'UTC',
    dayMatch: code?.dayMatch,
    initialDelay: code?.initialDelay,
  };
}

/** The ticks of a schedule whose ticks do not depend on its runs. */
export function cadenceOf(schedule: Schedule): Cadence | undefined {
  if (schedule.type === 'fixedRate') return { every: schedule.period };
  if (schedule.type !== 'cron') return undefined;
  return { cron: schedule.cron, timeZone: schedule.timeZone ?? 'UTC', dayMatch: schedule.dayMatch };
}

/** The first tick of a schedule that begins at `start`. */
export function firstTick(schedule: Schedule, start: number): number | null {
  if (schedule.type === 'once') return schedule.at;
  if (schedule.type === 'off' || schedule.type === 'dependsOn') return null;
  const earliest = start + (schedule.initialDelay ?? 0);
  const cadence = schedule.type === 'cron' ? cadenceOf(schedule) : undefined;
  return cadence ? nextTick(cadence, Math.max(start, earliest - 1)) : earliest;
}

/** When a tick is due. The jitter comes from the name and the tick, so every node finds the same. */
export function dueTimeOfTick(name: string, tick: number, { jitter }: Policy): number {
  if (!jitter) return tick;
  let hash = 0x811c9dc5;
  for (const character of `${tick}${name}`) {
    hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
    hash ^= hash >>> 15;
  }
  return tick + Math.floor(((Math.imul(hash, 0x9e3779b1) >>> 0) / 2 ** 32) * (jitter + 1));
}

/** When the row may be claimed. */
export function dueTimeOf(task: Task, policy: Policy): number | null {
  if (task.claim !== null || task.ended !== null) return null;
  const { nextAttempt } = task;
  // A requested run comes after a recovery, also after one that waits out its backoff.
  const requestedAt =
    task.requestedAt !== null && nextAttempt?.recovery
      ? Math.max(task.requestedAt, nextAttempt.at)
      : task.requestedAt;
  const tickAt = firstOpenTick(task);
  if (task.override?.paused || isStoppedByAll(task.holders)) return requestedAt;
  const tickWaits = nextAttempt !== null && (nextAttempt.recovery || task.schedule.type === 'once');
  const earliest = Math.min(
    requestedAt ?? Infinity,
    nextAttempt?.at ?? Infinity,
    tickAt === null || tickWaits ? Infinity : dueTimeOfTick(task.name, tickAt, policy),
  );
  return earliest === Infinity ? null : earliest;
}

/** The task with some fields changed, and its due time brought in line. */
export function withChanges(task: Task, fields: Partial<Task>, policy?: Policy): Task {
  const next = { ...task, ...fields };
  next.dueAt = dueTimeOf(next, policy ?? next.policy);
  return next;
}

/** The next ticks after `now`, as far as they can be known. */
export function upcomingTicks(task: Task, now: number, count: number): number[] {
  if (task.ended !== null || task.override?.paused) return [];
  const cadence = cadenceOf(effectiveSchedule(task));
  let tick = task.tickAt;
  if (cadence && tick !== null) tick = tickAfter(cadence, tick, now);
  const ticks: number[] = [];
  while (tick !== null && ticks.length < count) {
    ticks.push(tick);
    tick = cadence ? nextTick(cadence, tick) : null;
  }
  return ticks;
}

/** The first of `tick` and those that follow it to lie after `time`. A rate keeps its phase. */
export function tickAfter(cadence: Cadence, tick: number, time: number): number | null {
  if (tick > time) return tick;
  if (!('every' in cadence)) return nextTick(cadence, time);
  return tick + (Math.floor((time - tick) / cadence.every) + 1) * cadence.every;
}

/** Whether the handler of the run in progress goes on past its `timeout`. */
export function ignoresTimeout(task: Task): boolean {
  return isClaimed(task) && task.notes?.timedOut === task.fence;
}

/** Whether the run in progress has blocked three ticks, or lasted an hour. */
export function isHung(task: Task, now: number): boolean {
  if (!isClaimed(task)) return false;
  if (now - task.claimedAt >= HUNG_AFTER_MS) return true;
  if (cadenceOf(effectiveSchedule(task)) === undefined) return false;
  const blocked = upcomingTicks(task, task.claimedAt, HUNG_AFTER_TICKS);
  return (blocked[HUNG_AFTER_TICKS - 1] ?? Infinity) <= now;
}
