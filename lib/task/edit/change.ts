// The basic changes to a task's row. Each is a pure function from the row to its next state.
import { wasAborted } from '../abort.js';
import type { Policy } from '../policy.js';
import { movedCheckpoint } from '../run/checkpoints.js';
import { presentFor } from '../schedule/bounds.js';
import { positionOfNewTask } from '../schedule/position.js';
import { rulesOf, versionOf, withVersion } from '../schedule/rules.js';
import { isSameSchedule, type Schedule } from '../schedule/schedule.js';
import {
  BLANK_TASK,
  copyGroup,
  cursorOf,
  type Draft,
  hasBegun,
  isClaimed,
  isOneOff,
  NEVER_EXPIRES,
  NEVER_RAN,
  NO_DEFINITION,
  NO_TICKS,
  type Override,
  type Task,
  type TaskDefinition,
  type TickRange,
  UNCLAIMED,
  withNotes,
} from '../task.js';
import { postponedTick, singleTick } from '../ticks.js';
import { dueTimeOf, effectiveSchedule, isTurnedOff, withChanges, withEndState } from '../timing.js';
import { dropBackfill } from './backfill.js';
import { beginSchedule } from './begin-schedule.js';
import {
  closeTicks,
  dropOwed,
  endSchedule,
  ignoreSuccessesUpTo,
  recordSkipped,
  supersede,
} from './owed.js';

/** The time of a change, and the task's whole policy as far as this node knows it. */
export interface ChangeContext {
  readonly now: number;
  readonly policy: Policy;
}

/** Returns the context for a change that takes effect at an earlier time. */
export function asOf(time: number, context: ChangeContext): ChangeContext {
  return { ...context, now: Math.min(time, context.now) };
}

/** The reason that history shows for a tick that `'-'` dropped. */
export const TURNED_OFF = 'the task was turned off';

/** Returns the row of a task that is first declared or scheduled at `now`. */
export function createTask(
  definition: TaskDefinition,
  now: number,
  override: Override | null = null,
): Draft {
  const task: Draft = { ...BLANK_TASK, createdAt: now, override };
  copyGroup(NO_DEFINITION, definition, task);
  const start = presentFor(rulesOf(task.schedule), now, 1);
  const { tickAt, ticksPassed } = positionOfNewTask(effectiveSchedule(task), start);
  task.tickAt = tickAt;
  if (ticksPassed !== undefined) task.notes = { ticksPassed };
  if (rulesOf(task.schedule).calendar !== undefined && (tickAt ?? now) < now) {
    task.notes = { ...task.notes, noMisfireUntil: now };
  }
  task.calendarId = versionOf(task.schedule)?.id ?? null;
  task.dueAt = dueTimeOf(task, task.policy);
  return withEndState(task, now);
}

/**
 * Returns a new task under an old task's name. The claim stays, so that no run starts beside one in
 * progress. The last run stays too, because a dependant may not have seen its outcome yet.
 */
export function replaceTask(task: Task, definition: TaskDefinition, context: ChangeContext): Task {
  const isCancelled = task.ended === 'cancelled';
  const now = timeOfChange(task, context);
  const withoutBackfill = dropBackfill(task, context.policy, 'the task was replaced');
  const {
    owed: due,
    skipped,
    superseded,
  } = endSchedule(withoutBackfill, now, context.policy, false);
  const owed = isOneOff(definition) ? due : [...due, ...ownTickIfDue(task, now)];
  const isRemembered = task.notes?.remembered || task.expiresAt === NEVER_EXPIRES;
  // The new schedule's ticks must come after all owed ticks.
  const start = owed.length > 0 ? now + 1 : now;
  const created = createTask(definition, start, isCancelled ? null : task.override);
  copyGroup(UNCLAIMED, task, created);
  copyGroup(NEVER_RAN, task, created);
  if (isOneOff(definition) && isRemembered && !isCancelled) created.notes = { remembered: true };
  const { revision, fence } = task;
  const fields = { revision, fence, failures: 0, owed, skipped, superseded };
  const next = withEndState(withChanges(created, fields), now);
  if (isTurnedOff(next)) return withChanges(dropOwed(next, TURNED_OFF));
  // New work that was asked to run once must not also run for the old task's ticks.
  if (!isOneOff(next) || isSameWork(task, definition)) return next;
  return withChanges(dropOwed(next, 'a one-off replaced the task'));
}

/** Changes the schedule in the definition. With `startsAnew`, its `initialDelay` counts from now. */
export function reschedule(
  task: Task,
  schedule: Schedule,
  context: ChangeContext,
  startsAnew = false,
): Task {
  if (!isOneOff(task) && !isOneOff({ schedule }))
    return retime(task, scheduleFields(task, schedule), context, startsAnew);
  if (isSameSchedule(schedule, task.schedule)) return task;
  return moveTask(task, schedule, context);
}

/** Replaces a task with one that has the same work under another schedule. */
export function moveTask(task: Task, schedule: Schedule, context: ChangeContext): Task {
  const moved = replaceTask(task, { ...task, schedule }, context);
  // A half-done one-off that is only moved must not repeat its chunks. One that is moved in mid-run is to run anew.
  const goesOn =
    task.checkpoints !== null && isOneOff(moved) && !isClaimed(task) && task.ended !== 'done';
  return goesOn ? { ...moved, checkpoints: movedCheckpoint(task, moved) } : moved;
}

/** Moves a cron that names no zone to the zone of another process. */
export function rehome(task: Task, homeZone: string, context: ChangeContext): Task {
  return retime(task, { homeZone }, context);
}

/** Applies the cron, zone and pause from the schedule table. */
export function applyOverride(task: Task, override: Override | null, context: ChangeContext): Task {
  const togglesPause = !task.override?.paused !== !override?.paused;
  const closed = togglesPause ? closeTicks(task, timeOfChange(task, context)) : task;
  return withEndState(retime(closed, { override }, context), context.now);
}

/** Records that every node has stopped a recurring task. The ticks that are already due stay owed. */
export function stopTicks(task: Task, context: ChangeContext): Task {
  if (task.stopped || isOneOff(task)) return task;
  return withChanges(closeTicks(task, timeOfChange(task, context)), { stopped: true });
}

/** Records that a node has started the task again, and moves it past the ticks of the stop. */
export function startTicks(task: Task, context: ChangeContext): Task {
  if (!task.stopped) return task;
  const now = timeOfChange(task, context);
  return withEndState(withChanges(closeTicks(task, now), { stopped: false }), now);
}

/** Returns null to delete the row. A claimed row is only marked, and its completion deletes it. */
export function cancelTask(task: Task, context: ChangeContext): Task | null {
  if (!isClaimed(task)) return null;
  const superseded = supersede(task, context.policy, false);
  return withChanges(task, {
    ended: 'cancelled',
    override: null,
    owed: NO_TICKS,
    backfill: null,
    superseded,
  });
}

/** Requests a run outside the schedule. This also revives a one-off that has failed. */
export function requestRun(task: Task, now: number, passesHold = false): Task {
  const { nextAttempt: next } = task;
  // A recovery runs first, so its backoff would delay the requested run.
  const nextAttempt = next?.recovery && next.at > now ? { ...next, at: now } : next;
  const requestedAt = task.requestedAt ?? now;
  const { notes } = passesHold ? withNotes(task, { passesHold: requestedAt }) : task;
  // An aborted one-off has one failure only so that it is listed among the failed ones.
  const isAborted = task.ended === 'failed' && wasAborted(task.lastOutcome, task.lastError);
  const failures = isAborted && task.failures === 1 ? 0 : task.failures;
  return withChanges(task, {
    requestedAt,
    nextAttempt,
    notes,
    failures,
    ended: null,
    expiresAt: null,
  });
}

/** A task keeps its version of an unchanged calendar, because only `followCalendar` moves ticks to another. */
function scheduleFields(task: Task, given: Schedule): Partial<Task> {
  const present = versionOf(task.schedule);
  const schedule =
    present && present.name === rulesOf(given).calendar ? withVersion(given, present) : given;
  return { schedule, calendarId: versionOf(schedule)?.id ?? null };
}

/** Sets fields that the effective schedule depends on. If that schedule changes, so does the next tick. */
function retime(
  task: Task,
  fields: Partial<Task>,
  context: ChangeContext,
  startsAnew = false,
): Task {
  const changed = withChanges(task, fields);
  if (isSameSchedule(effectiveSchedule(task), effectiveSchedule(changed))) return changed;
  const now = timeOfChange(task, context);
  if (isTurnedOff(changed)) {
    const closed = endSchedule(
      dropBackfill(task, context.policy, TURNED_OFF),
      now,
      context.policy,
      false,
    );
    const dropped = dropOwed(recordSkipped(closed, postponedTick(task), TURNED_OFF), TURNED_OFF);
    return withChanges(dropped, { ...fields, tickAt: null, nextAttempt: null });
  }
  const closed = endSchedule(task, now, context.policy, true);
  const next = beginSchedule(closed, fields, now, startsAnew);
  return withEndState(ignoreSuccessesUpTo(next, now), now);
}

/** Returns the time of a one-off that is due and has not begun. */
function ownTickIfDue(task: Task, now: number): TickRange[] {
  const { schedule } = task;
  const isDue = schedule.type === 'once' && schedule.at <= now && !hasBegun(task);
  // Ticks must stay in order, and the one-off may have been moved to a time before its owed ticks.
  return isDue && schedule.at > (task.owed.at(-1)?.until ?? -1) ? singleTick(schedule.at) : [];
}

function isSameWork(a: TaskDefinition, b: TaskDefinition): boolean {
  if (a.kind === 'function') return a.holders === b.holders;
  return a.kind === b.kind && a.handler === b.handler && a.payload === b.payload;
}

/** The clock was read before the row was locked, so the row may already record a later event. */
export function timeOfChange(task: Task, { now }: ChangeContext): number {
  return Math.max(now, task.claimedAt ?? 0, cursorOf(task).at ?? 0);
}
