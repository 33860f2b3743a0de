import type { EngineContext } from '../runtime/context.js';
import { insertTasks } from '../store/queries/tasks.js';
import type { ScheduleRow } from '../task/edit/override.js';
import type { Task } from '../task/task.js';
import { reportChange } from './job-log.js';

/** Adds the rows of new jobs, and gives those that no other node was quicker to add. `rows` is the schedule table. */
export async function insertJobs(
  context: EngineContext,
  tasks: readonly Task[],
  rows: ReadonlyMap<string, ScheduleRow>,
): Promise<Task[]> {
  const names = await insertTasks(
    context.store,
    tasks.map((task) => ({ task })),
  );
  const inserted = tasks.filter(({ name }) => names.has(name));
  for (const task of inserted) {
    reportChange(context, undefined, task, rows.get(task.name));
    context.wrote(task);
  }
  return inserted;
}
