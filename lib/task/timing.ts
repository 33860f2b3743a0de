import type { Cadence } from '../time/cadence.js';
import { isStoppedByAll } from './holders.js';
import type { Policy } from './policy.js';
import { hasWallClockBound } from './schedule/bounds.js';
import { FIRST_DAY } from './schedule/calendar-rule.js';
import { advance, firstTicksFrom, type Position, positionAfterRun } from './schedule/position.js';
import { hasRules, pickRules, rulesOf } from './schedule/rules.js';
import { kindOf, type Schedule } from './schedule/schedule.js';
import { firstOpenTick, isClaimed, isOneOff, KEPT_FOR_MS, type Task, withNotes } from './task.js';

/** The due time of a run that passes a hold. It comes before any backlog, which a held claim then never reads. */
export const PASSES_HOLD = 0;

const HUNG_AFTER_MS = 3_600_000;
const HUNG_AFTER_TICKS = 3;

/** Returns the schedule in force: the schedule table's, else the code's. It has its zone, if it needs one. */
export function effectiveSchedule(
  task: Pick<Task, 'schedule' | 'override' | 'homeZone' | 'notes'>,
): Schedule {
  const { schedule, override, homeZone } = task;
  if (schedule.type === 'once') return schedule;
  if (override?.cron === '-') return { type: 'off' };
  const code = schedule.type === 'cron' ? schedule : undefined;
  const cron = override?.cron ?? code?.cron;
  if (cron === undefined && !needsZone(schedule)) return schedule;
  const timeZone = override?.timeZone ?? rulesOf(schedule).timeZone ?? homeZone ?? 'UTC';
  const { dayMatch, initialDelay } = code ?? {};
  const plain: Schedule =
    cron === undefined
      ? ({ ...schedule, timeZone } as Schedule)
      : { type: 'cron', cron, timeZone, dayMatch, initialDelay };
  if (!hasRules(schedule)) return plain;
  return { ...plain, ...pickRules(schedule), [FIRST_DAY]: task.notes?.firstDay } as Schedule;
}

/** Whether a schedule's ticks depend on a zone. */
export function needsZone(schedule: Schedule): boolean {
  const { type } = schedule;
  return type === 'cron' || type === 'every' || hasWallClockBound(rulesOf(schedule));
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

/** Returns how far the task's schedule has come. */
export function positionOf({ tickAt, notes }: Task): Position {
  return { tickAt, ticksPassed: notes?.ticksPassed };
}

/** Returns the fields that store a position. */
export function fieldsAt(
  task: Task,
  { tickAt, ticksPassed }: Position,
): Pick<Task, 'tickAt' | 'notes'> {
  return { tickAt, notes: withNotes(task, { ticksPassed }).notes };
}

/** Returns the fields after the schedule's ticks up to and including `time` have passed. */
export function passTicks(task: Task, time: number): Pick<Task, 'tickAt' | 'notes'> {
  const position = positionOf(task);
  return fieldsAt(
    task,
    isOneOff(task) ? position : advance(effectiveSchedule(task), position, time),
  );
}

/** Returns the tick that follows a run, if the schedule counts from the end of a run. Null past its bounds. */
export function tickAfterRun(task: Task, endedAt: number): number | null | undefined {
  return positionAfterRun(effectiveSchedule(task), positionOf(task), endedAt)?.tickAt;
}

/** Returns up to `count` ticks after `now`. Without a cadence, only the open tick is known. */
export function upcomingTicks(task: Task, now: number, count: number): number[] {
  if (task.ended !== null || task.override?.paused) return [];
  const schedule = effectiveSchedule(task);
  const position = positionOf(task);
  return firstTicksFrom(
    schedule,
    cadenceOf(task) ? advance(schedule, position, now) : position,
    count,
  );
}

/** Whether the calendar leaves the task no further tick, although its bounds do. */
export function isBlockedByCalendar(task: Task): boolean {
  const hasCalendar = rulesOf(effectiveSchedule(task)).calendar !== undefined;
  return hasCalendar && task.tickAt === null && !hasPassedBounds(task);
}

/** Ends a recurring task that has nothing left to run, or revives one that has again. Else returns it as it is. */
export function withEndState(task: Task, now: number): Task {
  if (task.ended === null ? !hasPassedBounds(task) : task.ended !== 'done' || isOneOff(task)) {
    return task;
  }
  const { claim, owed, nextAttempt, requestedAt, backfill } = task;
  const hasRunsLeft = (claim ?? owed[0] ?? nextAttempt ?? requestedAt ?? backfill) !== null;
  // `'-'` hides the bounds, so it neither ends a task nor revives one.
  const isOver =
    !hasRunsLeft && (isTurnedOff(task) ? task.ended === 'done' : hasPassedBounds(task));
  if (!isOver)
    return task.ended === null ? task : withChanges(task, { ended: null, expiresAt: null });
  if (task.ended === 'done' && task.expiresAt !== null) return task;
  return { ...task, ended: 'done', dueAt: null, expiresAt: now + KEPT_FOR_MS };
}

function hasPassedBounds({ tickAt, schedule, notes }: Task): boolean {
  if (tickAt !== null) return false;
  const { endAt, times = Infinity } = rulesOf(schedule);
  return endAt !== undefined || (notes?.ticksPassed ?? 0) >= times;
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

/** Returns when the row may be claimed: the earliest of its request, next attempt, next tick and backfill. */
export function dueTimeOf(task: Task, policy: Policy): number | null {
  if (task.claim !== null || task.ended !== null) return null;
  const { nextAttempt } = task;
  // A requested run waits for a recovery, even while that recovery is backing off.
  const requestedAt =
    task.requestedAt !== null && nextAttempt?.recovery
      ? Math.max(task.requestedAt, nextAttempt.at)
      : task.requestedAt;
  if (requestedAt !== null && requestedAt === task.notes?.passesHold) return PASSES_HOLD;
  const tickAt = firstOpenTick(task);
  if (task.override?.paused || isStoppedByAll(task.holders)) return requestedAt;
  const tickWaits = nextAttempt !== null && (nextAttempt.recovery || isOneOff(task));
  const earliest = Math.min(
    requestedAt ?? Infinity,
    nextAttempt?.at ?? Infinity,
    task.backfill === null || tickWaits ? Infinity : task.backfill.next.at,
    tickAt === null || tickWaits ? Infinity : dueTimeOfTick(task.name, tickAt, policy),
  );
  return earliest === Infinity ? null : earliest;
}

/** Whether a row that waits is for a run that `runNow` asked for during a hold. */
export function passesHold({ dueAt, requestedAt }: Task): boolean {
  return dueAt === PASSES_HOLD && requestedAt !== null;
}

/** Returns a row's due time as people see it, for which `PASSES_HOLD` is the time of the request. */
export function shownDueTime(task: Task): number | null {
  return passesHold(task) ? task.requestedAt : task.dueAt;
}

/** Returns a copy of the task with some fields changed and its due time recomputed. */
export function withChanges(task: Task, fields: Partial<Task> = {}, policy?: Policy): Task {
  const next = { ...task, ...fields, parkedAt: null };
  next.dueAt = dueTimeOf(next, policy ?? next.policy);
  return next;
}

/** Whether the handler of the run in progress is still running after its `timeout`. */
export function ignoresTimeout(task: Task): boolean {
  return isClaimed(task) && task.notes?.timedOut === task.fence;
}

/**
 * Whether the run in progress has blocked three ticks, or lasted an hour. That counts from `activeAt`,
 * the time of its last checkpoint or progress, if it has one.
 */
export function isHung(task: Task, now: number, activeAt = 0): boolean {
  if (!isClaimed(task)) return false;
  const since = Math.max(task.claimedAt, activeAt);
  if (now - since >= HUNG_AFTER_MS) return true;
  const blocked = upcomingTicks(task, since, HUNG_AFTER_TICKS);
  return (blocked[HUNG_AFTER_TICKS - 1] ?? Infinity) <= now;
}
