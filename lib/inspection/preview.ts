import { readTasks } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { checkingTask } from '../support/errors.js';
import { checkCount, checkKeys, checkName } from '../support/validation.js';
import { applyOverride } from '../task/edit/change.js';
import { parseScheduleRow } from '../task/edit/override.js';
import type { ScheduleInfo } from '../task/schedule/kind.js';
import { describeSchedule } from '../task/schedule/schedule.js';
import { effectiveSchedule, upcomingTicks } from '../task/timing.js';
import type { ScheduleUpdate } from '../task/control-views.js';
import { isVisible } from './task-info.js';

/** A row of the schedule table to try on a task, and how many ticks to return. */
export type PreviewRequest = Omit<ScheduleUpdate, 'enabled'> & { count?: number };

/** What a task's schedule would be. */
export interface TaskPreview {
  schedule: ScheduleInfo;
  /** Set if Nest and Spring read the cron differently. */
  warning: string | null;
  nextRuns: Date[];
}

/** The most ticks in a preview. */
export const MAX_PREVIEW_COUNT = 100;

/** Returns the next ticks that a task would have with a cron and zone, were it not paused. Stores nothing. */
export async function previewTask(
  store: Store,
  name: string,
  request: PreviewRequest,
): Promise<TaskPreview | null> {
  const count = checkingTask(name, () => {
    checkName(name);
    checkKeys(request, ['cronExpression', 'timeZone', 'count'], 'the preview');
    return checkCount(request.count ?? 5, 'count', MAX_PREVIEW_COUNT);
  });
  const { tasks, now = 0 } = await readTasks(store, [name]);
  const task = tasks.get(name);
  if (task === undefined || !isVisible(task)) return null;
  const {
    cronExpression = task.override?.cron ?? null,
    timeZone = task.override?.timeZone ?? null,
  } = request;
  return checkingTask(name, () => {
    const { warning = null, ...row } = parseScheduleRow({ cronExpression, timeZone }, task);
    const changed = applyOverride(
      task,
      { ...row, paused: false, error: null },
      { now, policy: task.policy },
    );
    return {
      schedule: describeSchedule(effectiveSchedule(changed)),
      warning,
      nextRuns: upcomingTicks(changed, now, count).map((tick) => new Date(tick)),
    };
  });
}
