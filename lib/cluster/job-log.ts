import type { Catalog } from '../runtime/catalog.js';
import type { Job } from '../runtime/job.js';
import type { Reporter } from '../runtime/reporter.js';
import type { ReconcileSnapshot } from '../store/queries/schedules.js';
import { InvalidTaskError } from '../support/errors.js';
import { show } from '../support/show.js';
import { dependenciesOf } from '../task/edit/dependencies.js';
import { isSameOverride, parseScheduleRow, type ScheduleRow } from '../task/edit/override.js';
import { mayClaim } from '../task/nodes/who-runs.js';
import { scheduleKey, summarizeSchedule } from '../task/schedule/schedule.js';
import type { Task } from '../task/task.js';
import { effectiveSchedule } from '../task/timing.js';

/** Logs, at boot, the jobs that this node shares with the cluster. */
export function logJobs(reporter: Reporter, catalog: Catalog): void {
  for (const job of catalog.jobs.values()) {
    reporter.logger.log(`Job ${show(job.name)} ${describeJob(job)}`);
  }
}

function describeJob({ declaration, offered, row: task }: Job): string {
  const own = declaration.schedule;
  const schedule = task ? effectiveSchedule(task) : own;
  if (task?.ended && own?.type === 'once' && own.at === task.tickAt) {
    return `will not run: its time, ${new Date(own.at).toISOString()}, has passed`;
  }
  if (task && own?.type === 'off' && task.schedule.type !== 'off') return 'is off on this node';
  const state = task?.override?.paused ? ', paused' : offered ? '' : ', stopped';
  const differs = task && offered && !task.stopped && !mayClaim(own, task);
  const here = differs
    ? `. This node declares ${summarizeSchedule(own)}, and runs the job once that is stored`
    : '';
  return `runs once per cluster: ${summarizeSchedule(schedule)}${state}${here}`;
}

/** Logs what the reconciler has changed. Only the node that made the change does, so the cluster logs it once. */
export function logChange(
  reporter: Reporter,
  before: Task | undefined,
  after: Task,
  row: ScheduleRow | undefined,
): void {
  const { name, override } = after;
  const subject = `Task ${show(name)}`;
  if (before && before.kind !== after.kind) {
    reporter.logger.warn(`${subject} was made at run time; the job of that name replaces it`);
  }
  const schedule = effectiveSchedule(after);
  if (before && scheduleKey(schedule) !== scheduleKey(effectiveSchedule(before))) {
    reporter.logger.log(`${subject} has a new schedule: ${summarizeSchedule(schedule)}`);
  }
  if (before && !before.override?.paused !== !override?.paused) {
    reporter.logger.log(`${subject} is ${override?.paused ? 'paused' : 'resumed'}`);
  }
  if (row === undefined || isSameOverride(before?.override ?? null, override)) return;
  if (!override?.error) {
    const { warning } = parseScheduleRow(row, after);
    if (warning) reporter.warnOnce(`${subject}: ${warning}`);
  } else if (override.error !== before?.override?.error) {
    const error = new InvalidTaskError(override.error);
    const message = `${subject} keeps its last good schedule; its row in the schedule table is invalid`;
    reporter.error(message, { source: 'schedule', name, error });
  }
}

/** Warns, once each, of rows in the schedule table and of dependencies that name no task. */
export function warnOfUnknownNames(
  reporter: Reporter,
  catalog: Catalog,
  { tasks, rows }: ReconcileSnapshot,
): void {
  let byLooseName: Map<string, string> | undefined;
  for (const name of rows.keys()) {
    if (tasks.has(name)) continue;
    byLooseName ??= new Map([...tasks.keys()].map((other) => [loosely(other), other]));
    const meant = byLooseName.get(loosely(name));
    const hint =
      meant === undefined ? '' : `; letter case and spaces count, and there is ${show(meant)}`;
    reporter.warnOnce(`The schedule table has a row for ${show(name)}, which is no task${hint}`);
  }
  for (const { name } of catalog.jobs.values()) {
    const task = tasks.get(name);
    if (task === undefined) continue;
    for (const dependency of dependenciesOf(task).filter((other) => !tasks.has(other))) {
      reporter.warnOnce(`Task ${show(name)} depends on ${show(dependency)}, which is no task`);
    }
  }
}

function loosely(name: string): string {
  return name.trim().toLowerCase();
}
