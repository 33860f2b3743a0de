import { continueUnder } from '../../time/calendar-change.js';
import type { CalendarVersion } from '../calendars/version.js';
import { positionAt } from '../schedule/position.js';
import { rulesOf, withVersion } from '../schedule/rules.js';
import { kindOf } from '../schedule/schedule.js';
import { type Task, withNotes } from '../task.js';
import { spansOf } from '../ticks.js';
import { cadenceOf, effectiveSchedule, fieldsAt, withChanges, withEndState } from '../timing.js';
import { asOf, type ChangeContext, timeOfChange } from './change.js';
import { endSchedule } from './owed.js';

/**
 * Moves a task to the current version of its calendar. `changedAt` is the earliest time at which its own
 * version may have been outdated. Returns the same object if the task has that version, or cannot move yet.
 */
export function followCalendar(
  task: Task,
  versions: ReadonlyMap<string, CalendarVersion>,
  context: ChangeContext,
  changedAt = context.now,
): Task {
  const { calendar: name } = rulesOf(task.schedule);
  // A node of format 1 leaves the column as it is when it replaces the schedule.
  if (name === undefined) return task.calendarId === null ? task : { ...task, calendarId: null };
  const version = versions.get(name);
  if (version === undefined || version.id === task.calendarId) return task;
  const fields = { schedule: withVersion(task.schedule, version), calendarId: version.id };
  const old = cadenceOf(task);
  if (old === undefined || 'every' in old || task.ended === 'cancelled')
    return { ...task, ...fields };

  // A tick that fell due after the change is not owed on its old day, however late a node gets here.
  const dueSince = task.claim === null && task.tickAt !== null ? task.tickAt : Infinity;
  const now = timeOfChange(task, asOf(Math.max(changedAt, dueSince - 1), context));
  const closed = endSchedule(task, now, context.policy, true);
  const schedule = effectiveSchedule({ ...closed, ...fields });
  // An `initialDelay` that has not passed yet still holds the ticks back.
  const delay = 'initialDelay' in schedule ? (schedule.initialDelay ?? 0) : 0;
  const notBefore = Math.min(task.createdAt + delay, closed.tickAt ?? Infinity);
  const continuation = continueUnder(version.calendar, old, {
    now,
    waiting: closed.tickAt,
    lastTick: lastTickOf(closed),
  });
  if (continuation === undefined) return task;
  const { tick, firstDay } = continuation;
  const isHeldBack = tick !== null && notBefore > now && tick < notBefore;
  const tickAt = isHeldBack ? kindOf(schedule).nextTick!(schedule, tick, notBefore - 1) : tick;

  const position = positionAt(schedule, tickAt, now, closed.notes?.ticksPassed);
  const isMovedToPast = position.tickAt !== null && position.tickAt <= now;
  const noMisfireUntil = isMovedToPast ? now : closed.notes?.noMisfireUntil;
  const noted = withNotes(closed, { firstDay, noMisfireUntil });
  return withEndState(
    withChanges(noted, { ...fields, ...fieldsAt(noted, position) }, context.policy),
    now,
  );
}

function lastTickOf({ notes, superseded, owed }: Task): number {
  const ticks = spansOf([...(superseded?.ticks ?? []), ...owed]).map(({ last }) => last);
  return Math.max(notes?.lastTick ?? -Infinity, ...ticks);
}
