import { parseCron } from '../../time/cron.js';
import { isOff } from '../../time/cron-text.js';
import { normalizeZone } from '../../time/zone.js';
import { messageOf } from '../../support/errors.js';
import { blankToUndefined } from '../schedule/schedule.js';
import type { Override, Task } from '../task.js';

/** A row of the schedule table, as an operator typed it. */
export interface ScheduleRow {
  readonly name: string;
  readonly cronExpression: string | null;
  readonly timeZone: string | null;
  readonly enabled: boolean;
}

/** The crons that a task has accepted, from its registration and from the schedule table. */
export function storedCrons({ schedule, override }: Pick<Task, 'schedule' | 'override'>): string[] {
  const registered = schedule.type === 'cron' ? schedule.cron : null;
  return [registered, override?.cron].filter((cron) => typeof cron === 'string');
}

/** A row's cron and zone in their clean form. Throws if the task cannot take them. */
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
  return { cron: expression, timeZone, warning };
}

/** What a row means for its task. An invalid value keeps the last good one; a pause holds even so. */
export function overrideOf(
  row: ScheduleRow | undefined,
  task: Pick<Task, 'schedule' | 'override'>,
): Override | null {
  if (row === undefined) return null;
  const paused = !row.enabled;
  const { override, schedule } = task;
  // Every refresh comes here for every row, and parsing is slow.
  const isKnown = override?.cron === row.cronExpression && override.timeZone === row.timeZone;
  if (isKnown && schedule.type !== 'once') return { ...override, paused, error: null };
  try {
    const { cron, timeZone } = parseScheduleRow(row, task);
    return { cron, timeZone, paused, error: null };
  } catch (error) {
    const { cron = null, timeZone = null } = override ?? {};
    return { cron, timeZone, paused, error: messageOf(error) };
  }
}

/** Whether two overrides say the same. */
export function isSameOverride(a: Override | null, b: Override | null): boolean {
  return (
    a?.cron === b?.cron &&
    a?.timeZone === b?.timeZone &&
    a?.paused === b?.paused &&
    a?.error === b?.error
  );
}
