import { presentFor } from '../schedule/bounds.js';
import { positionAt } from '../schedule/position.js';
import { rulesOf } from '../schedule/rules.js';
import { isSameSchedule, kindOf, type Schedule } from '../schedule/schedule.js';
import { isClaimed, type Task, withNotes } from '../task.js';
import { effectiveSchedule, fieldsAt, isTurnedOff, withChanges } from '../timing.js';

/**
 * Sets the fields that give a task another schedule, and that schedule's first tick. `endSchedule` has
 * accounted for the old one's ticks up to `now`. With `startsAnew`, an `initialDelay` counts from now.
 */
export function beginSchedule(
  closed: Task,
  fields: Partial<Task>,
  now: number,
  startsAnew: boolean,
): Task {
  const changed = { ...closed, ...fields };
  const [before, after] = [effectiveSchedule(closed), effectiveSchedule(changed)];
  // The days that passed under an earlier calendar stay passed, unless the schedule now has other days.
  const keepsDays =
    isTurnedOff(closed) || isSameApartFrom(['endAt', 'times', 'timeZone'], before, after);
  const next = keepsDays ? changed : withNotes(changed, { firstDay: undefined });
  const schedule = effectiveSchedule(next);

  const present = presentFor(rulesOf(next.schedule), now);
  const tick = firstTickAfter(schedule, startsAnew ? now : closed.createdAt, present, startsAnew);
  // The new schedule's ticks must come after all owed ticks.
  const tickAt = tick === now && (closed.owed.length > 0 || isClaimed(closed)) ? now + 1 : tick;

  // The table and the zone keep the count for `times`, as does a new end. Other code counts anew from its
  // `startAt`, and so does a new end after the last tick, because ticks have been missed since.
  const hasCountedAll = closed.tickAt !== null || kindOf(after).cadence === undefined;
  const keepsCount =
    fields.schedule === undefined ||
    (hasCountedAll && isSameApartFrom(['endAt', 'times'], before, after));
  const position = positionAt(
    schedule,
    tickAt,
    now,
    keepsCount ? closed.notes?.ticksPassed : undefined,
  );
  return withChanges(next, fieldsAt(next, position));
}

function firstTickAfter(
  schedule: Schedule,
  start: number,
  now: number,
  startsAnew: boolean,
): number | null {
  const kind = kindOf(schedule);
  const first = kind.firstTick(schedule, start);
  const earliest = kind.tickAfterChange?.(schedule, now, startsAnew);
  if (earliest !== undefined) return Math.max(first ?? 0, earliest);
  return first === null || first > now ? first : (kind.nextTick?.(schedule, first, now) ?? null);
}

function isSameApartFrom(keys: readonly string[], a: Schedule, b: Schedule): boolean {
  const blanks = Object.fromEntries(keys.map((key) => [key, undefined]));
  return isSameSchedule({ ...a, ...blanks }, { ...b, ...blanks });
}
