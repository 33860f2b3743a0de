import { show } from '../../support/show.js';
import type { Schedule } from '../schedule/schedule.js';
import { cursorOf, isClaimed, type Task } from '../task.js';
import { singleTick } from '../ticks.js';
import { effectiveSchedule, withChanges } from '../timing.js';
import { ignoreSuccessesUpTo, recordSkipped } from './owed.js';

/** Finds a task's row by its name. */
export type TaskLookup = (name: string) => Task | undefined;

/** Returns the tasks that must succeed before this one runs. */
export function dependenciesOf(task: Task): readonly string[] {
  const schedule = effectiveSchedule(task);
  return schedule.type === 'dependsOn' ? schedule.names : [];
}

/** Returns the dependencies that have not succeeded since the task's current run began, or since its cursor. */
export function waitingFor(task: Task, find: TaskLookup): string[] {
  const cursor = isClaimed(task) ? { at: task.claimedAt, fence: task.fence } : cursorOf(task);
  const since = cursor.at ?? task.createdAt;
  return dependenciesOf(task).filter((name) => {
    const other = find(name);
    if (other?.lastOutcome !== 'succeeded' || other.lastFinishedAt === null) return true;
    // Within one millisecond, the fencing tokens tell which came first.
    return (other.lastFinishedAt - since || (other.lastFence ?? 0) - (cursor.fence ?? 0)) <= 0;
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
 * Sets or clears a dependant's tick. The tick follows from the stored outcomes of its dependencies, so
 * any node can do this at any time. Returns the same object if nothing changes.
 */
export function scheduleDependant(task: Task, find: TaskLookup): Task {
  const names = dependenciesOf(task);
  // A run that is owed or in progress may use up the successes, so wait until that run has ended.
  if (names.length === 0 || isClaimed(task) || task.owed.length > 0) return task;
  const latest = (field: 'lastFinishedAt' | 'lastFence'): number =>
    Math.max(...names.map((name) => find(name)?.[field] ?? 0));
  const tickAt = waitingFor(task, find).length > 0 ? null : latest('lastFinishedAt');
  if (tickAt !== null && task.override?.paused) {
    // A resume replays nothing, so these successes are used up.
    const skipped = recordSkipped(task, singleTick(tickAt), 'the task was paused');
    return withChanges(ignoreSuccessesUpTo(skipped, tickAt, latest('lastFence')), { tickAt: null });
  }
  return tickAt === task.tickAt ? task : withChanges(task, { tickAt });
}

/** Throws if jobs depend on each other in a cycle. */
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
