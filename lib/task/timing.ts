import type { Cadence } from '../time/cadence.js';
import { isStoppedByAll } from './holders.js';
import type { Policy } from './policy.js';
import { kindOf, type Schedule } from './schedule/schedule.js';
import { firstOpenTick, isClaimed, isOneOff, type Task } from './task.js';

const HUNG_AFTER_MS = 3_600_000;
const HUNG_AFTER_TICKS = 3;

/** Returns the schedule in force: the schedule table's, else the code's. A cron always has its zone. */
export function effectiveSchedule({ schedule, override, homeZone }: Task): Schedule {
  if (schedule.type === 'once') return schedule;
  if (override?.cron === '-') return { type: 'off' };
  const code = schedule.type === 'cron' ? schedule : undefined;
  const cron = override?.cron ?? code?.cron;
  if (cron === undefined) return schedule;
  const timeZone = override?.timeZone ?? code?.timeZone ?? homeZone ?? 'UTC';
  const { dayMatch, initialDelay } = code ?? {};
  return { type: 'cron', cron, timeZone, dayMatch, initialDelay };
}

/** Whether `'-'` has turned the task off, in the code or in the schedule table. */
export function isTurnedOff(task: Task): boolean {
  return effectiveSchedule(task).type === 'off';
}

/** Whether the task's ticks come from the successes of other tasks. */
export function isDependant(task: Task): boolean {
  return effectiveSchedule(task).type === 'dependsOn';
}

/** Returns the rule for the task's ticks, if the clock alone determines them. */
export function cadenceOf(task: Task): Cadence | undefined {
  const schedule = effectiveSchedule(task);
  return kindOf(schedule).cadence?.(schedule);
}

/** Returns the schedule's first tick after `time`, counting from `tick`. Null if the clock does not tell. */
export function tickAfter(task: Task, time: number, tick = task.tickAt): number | null {
  if (tick === null || tick > time || isOneOff(task)) return tick;
  const schedule = effectiveSchedule(task);
  return kindOf(schedule).nextTick?.(schedule, tick, time) ?? null;
}

/** Returns the tick that follows a run, if the schedule counts from the end of a run. */
export function tickAfterRun(task: Task, endedAt: number): number | undefined {
  const schedule = effectiveSchedule(task);
  return kindOf(schedule).tickAfterRun?.(schedule, endedAt);
}

/** Returns up to `count` ticks after `now`. Without a cadence, only the open tick is known. */
export function upcomingTicks(task: Task, now: number, count: number): number[] {
  if (task.ended !== null || task.override?.paused) return [];
  const hasCadence = cadenceOf(task) !== undefined;
  const ticks: number[] = [];
  let tick = hasCadence ? tickAfter(task, now) : task.tickAt;
  while (tick !== null && ticks.length < count) {
    ticks.push(tick);
    tick = hasCadence ? tickAfter(task, tick, tick) : null;
  }
  return ticks;
}

/** Returns when a tick is due. The jitter is a hash of the name and the tick, so all nodes agree on it. */
export function dueTimeOfTick(name: string, tick: number, { jitter }: Policy): number {
  if (!jitter) return tick;
  let hash = 0x811c9dc5;
  for (const character of `${tick}${name}`) {
    hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
    hash ^= hash >>> 15;
  }
  return tick + Math.floor(((Math.imul(hash, 0x9e3779b1) >>> 0) / 2 ** 32) * (jitter + 1));
}

/** Returns when the row may be claimed: the earliest of its request, its next attempt and its next tick. */
export function dueTimeOf(task: Task, policy: Policy): number | null {
  if (task.claim !== null || task.ended !== null) return null;
  const { nextAttempt } = task;
  // A requested run waits for a recovery, even while that recovery is backing off.
  const requestedAt =
    task.requestedAt !== null && nextAttempt?.recovery
      ? Math.max(task.requestedAt, nextAttempt.at)
      : task.requestedAt;
  const tickAt = firstOpenTick(task);
  if (task.override?.paused || isStoppedByAll(task.holders)) return requestedAt;
  const tickWaits = nextAttempt !== null && (nextAttempt.recovery || isOneOff(task));
  const earliest = Math.min(
    requestedAt ?? Infinity,
    nextAttempt?.at ?? Infinity,
    tickAt === null || tickWaits ? Infinity : dueTimeOfTick(task.name, tickAt, policy),
  );
  return earliest === Infinity ? null : earliest;
}

/** Returns a copy of the task with some fields changed and its due time recomputed. */
export function withChanges(task: Task, fields: Partial<Task> = {}, policy?: Policy): Task {
  const next = { ...task, ...fields };
  next.dueAt = dueTimeOf(next, policy ?? next.policy);
  return next;
}

/** Whether the handler of the run in progress is still running after its `timeout`. */
export function ignoresTimeout(task: Task): boolean {
  return isClaimed(task) && task.notes?.timedOut === task.fence;
}

/** Whether the run in progress has blocked three ticks, or lasted an hour. */
export function isHung(task: Task, now: number): boolean {
  if (!isClaimed(task)) return false;
  if (now - task.claimedAt >= HUNG_AFTER_MS) return true;
  const blocked = upcomingTicks(task, task.claimedAt, HUNG_AFTER_TICKS);
  return (blocked[HUNG_AFTER_TICKS - 1] ?? Infinity) <= now;
}
