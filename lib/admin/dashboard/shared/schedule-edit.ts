// Turns what an operator typed in the schedule editor into a change.
import { moduleZone, request, taskPath } from './api.js';
import { type Change, readTask } from './change.js';
import type { NextRuns, Schedule, Task } from './types.js';

/** The editor's fields. A blank one stands for the code's value. */
export interface ScheduleFields {
  cron: string;
  zone: string;
}

export function fieldsOf({ schedule, source }: Task): ScheduleFields {
  const isTurnedOff = schedule.type === 'off' && source === 'table';
  return { cron: isTurnedOff ? '-' : (schedule.cron ?? ''), zone: schedule.timeZone ?? '' };
}

export function previewPath({ name, codeSchedule }: Task, { cron, zone }: ScheduleFields): string {
  // Unlike `withQuery`, this keeps a blank value.
  const edit = new URLSearchParams({
    cronExpression: cron.trim(),
    timeZone: zone.trim() || (codeSchedule.timeZone ?? moduleZone ?? ''),
  });
  return `${taskPath(name, 'next-runs')}&${edit}`;
}

/** Compares what an edit can change. The server has normalized both sides. */
export function isSameSchedule(a: Schedule, b: Schedule): boolean {
  return a.type === b.type && a.cron === b.cron && a.timeZone === b.timeZone;
}

/** Stores what was previewed. A cron or zone that the code has too is left out, so that the next deploy can change it. */
export function scheduleChange(task: Task, cron: string, preview: NextRuns): Change {
  const { name, version, codeSchedule } = task;
  const { schedule, timeZone } = preview;
  const isCodeCron = schedule.type === codeSchedule.type && schedule.cron === codeSchedule.cron;
  const update = {
    cronExpression: isCodeCron ? null : cron.trim(),
    timeZone: schedule.type === 'off' || timeZone === codeSchedule.timeZone ? null : timeZone,
  };
  const done = `Saved the schedule of ${name}`;
  return {
    what: 'the schedule was saved',
    send: () =>
      request('PUT', taskPath(name, undefined, { ifVersion: version }), update).then(() => done),
    async verify() {
      const now = await readTask(name);
      return now?.scheduleError === null && isSameSchedule(now.schedule, schedule) && done;
    },
  };
}
