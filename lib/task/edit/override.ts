import { messageOf } from '../../support/errors.js';
import { isOff } from '../../time/cron-text.js';
import { parseCron } from '../../time/cron.js';
import { normalizeZone } from '../../time/zone.js';
import { blankToUndefined } from '../schedule/schedule.js';
import { checkCalendarLeavesTicks } from '../schedule/use-calendar.js';
import { isOneOff, type Override, type Task } from '../task.js';
import { effectiveSchedule } from '../timing.js';

/** A row of the schedule table, as an operator typed it. */
export interface ScheduleRow {
  readonly name: string;
  readonly cronExpression: string | null;
  readonly timeZone: string | null;
  readonly enabled: boolean;
}

/** Returns the crons that a task has already accepted, from its definition and from the schedule table. */
export function storedCrons({ schedule, override }: Pick<Task, 'schedule' | 'override'>): string[] {
  const registered = schedule.type === 'cron' ? schedule.cron : null;
  return [registered, override?.cron].filter((cron) => typeof cron === 'string');
}

/** Returns a row's cron and zone, normalized. Throws if they are invalid for the task. */
export function parseScheduleRow(
  row: Pick<ScheduleRow, 'cronExpression' | 'timeZone'>,
  task: Pick<Task, 'schedule' | 'override'>,
): { cron: string | null; timeZone: string | null; warning?: string } {
  const { schedule } = task;
  const cron = blankToUndefined(row.cronExpression);
  const zone = blankToUndefined(row.timeZone);
  const timeZone = zone === undefined ? null : normalizeZone(zone);
  if (cron === undefined) return { cron: null, timeZone };
  if (schedule.type === 'once') throw new Error('it runs once, so a cron cannot replace its time');
  if (isOff(cron)) return { cron: '-', timeZone };
  const dayMatch = schedule.type === 'cron' ? schedule.dayMatch : undefined;
  const { expression, warning } = parseCron(cron, dayMatch, storedCrons(task));
  const override = { cron: expression, timeZone, paused: false, error: null };
  checkCalendarLeavesTicks(effectiveSchedule({ schedule, override, homeZone: null, notes: null }));
  return { cron: expression, timeZone, warning };
}

/** Converts a row to an override. An invalid cron or zone keeps the last valid values, but a pause applies. */
export function overrideOf(
  row: ScheduleRow | undefined,
  task: Pick<Task, 'schedule' | 'override'>,
): Override | null {
  if (row === undefined) return null;
  const paused = !row.enabled;
  const { override } = task;
  // Every reconcile calls this for every row, and parsing is slow.
  const isKnown = override?.cron === row.cronExpression && override.timeZone === row.timeZone;
  if (isKnown && !isOneOff(task)) return { ...override, paused, error: null };
  try {
    const { cron, timeZone } = parseScheduleRow(row, task);
    return { cron, timeZone, paused, error: null };
  } catch (error) {
    const { cron = null, timeZone = null } = override ?? {};
    return { cron, timeZone, paused, error: messageOf(error) };
  }
}

/** Whether two overrides are equal. */
export function isSameOverride(a: Override | null, b: Override | null): boolean {
  return (['cron', 'timeZone', 'paused', 'error'] as const).every((key) => a?.[key] === b?.[key]);
}
