import { show } from '../../support/show.js';
import type { Schedule } from '../schedule/schedule.js';
import { isClaimed, type Task } from '../task.js';
import { effectiveSchedule, withChanges } from '../timing.js';
import { recordSkipped } from './owed.js';

/** Finds a task's row by its name. */
export type TaskLookup = (name: string) => Task | undefined;

/** The tasks that must succeed before this one runs. */
export function dependenciesOf(task: Task): readonly string[] {
  const schedule = effectiveSchedule(task);
  return schedule.type === 'dependsOn' ? schedule.names : [];
}

/** The dependencies that have not succeeded since the task last started. */
export function waitingFor(task: Task, find: TaskLookup): string[] {
  const since = task.claimedAt ?? task.lastStartedAt ?? task.createdAt;
  const fence = (isClaimed(task) ? task.fence : task.lastFence) ?? 0;
  return dependenciesOf(task).filter((name) => {
    const parent = find(name);
    if (parent?.lastOutcome !== 'succeeded' || parent.lastFinishedAt === null) return true;
    // Within one millisecond, the fencing tokens tell which came first.
    return (parent.lastFinishedAt - since || (parent.lastFence ?? 0) - fence) <= 0;
  });
}

/** Whether one of the jobs still has to run for the last success of this task. */
export function hasUnusedSuccess(task: Task, jobs: readonly Task[]): boolean {
  const find: TaskLookup = (name) => (name === task.name ? task : undefined);
  return jobs.some(
    (job) => dependenciesOf(job).includes(task.name) && !waitingFor(job, find).includes(task.name),
  );
}

/**
 * Makes a dependant due, or holds it back again. It follows from what its dependencies' settles
 * stored, so any node can do it at any time. Gives the same object if nothing changes.
 */
export function scheduleDependant(task: Task, find: TaskLookup): Task {
  const names = dependenciesOf(task);
  // A run that is owed or in progress may cover the successes, which shows when it has ended.
  if (names.length === 0 || isClaimed(task) || task.owed.length > 0) return task;
  const latest = (field: 'lastFinishedAt' | 'lastFence'): number =>
    Math.max(...names.map((name) => find(name)?.[field] ?? 0));
  const tickAt = waitingFor(task, find).length > 0 ? null : latest('lastFinishedAt');
  if (tickAt !== null && task.override?.paused) {
    // A resume replays nothing, so these successes are used up.
    const skipped = recordSkipped(task, [{ first: tickAt, until: tickAt }], 'the task was paused');
    return withChanges(skipped, {
      tickAt: null,
      lastStartedAt: tickAt,
      lastFence: latest('lastFence'),
    });
  }
  return tickAt === task.tickAt ? task : withChanges(task, { tickAt });
}

/** Throws if jobs depend on each other in a circle. */
export function checkNoCycle(schedules: ReadonlyMap<string, Schedule | undefined>): void {
  const cleared = new Set<string>();
  const visit = (name: string, path: string[]): void => {
    if (path.includes(name)) {
      const cycle = [...path.slice(path.indexOf(name)), name];
      throw new Error(`dependsOn has a cycle: ${cycle.map(show).join(' -> ')}`);
    }
    const schedule = schedules.get(name);
    if (cleared.has(name) || schedule?.type !== 'dependsOn') return;
    for (const dependency of schedule.names) visit(dependency, [...path, name]);
    cleared.add(name);
  };
  for (const name of schedules.keys()) visit(name, []);
}
