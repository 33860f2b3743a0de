import type { Runtime } from '../runtime/runtime.js';
import { insertTasks } from '../store/queries/tasks.js';
import type { ScheduleRow } from '../task/edit/override.js';
import type { Task } from '../task/task.js';
import { logChange } from './job-log.js';

/** Inserts the rows of new jobs, and returns those that no other node inserted first. `rows` is the schedule table. */
export async function insertJobs(
  {
    store,
    reporter,
    publisher,
    notifier,
  }: Pick<Runtime, 'store' | 'reporter' | 'publisher' | 'notifier'>,
  tasks: readonly Task[],
  rows: ReadonlyMap<string, ScheduleRow>,
): Promise<Task[]> {
  const newRows = tasks.map((task) => ({ task }));
  const names = await insertTasks(store, newRows);
  const inserted = tasks.filter(({ name }) => names.has(name));
  for (const task of inserted) {
    logChange(reporter, undefined, task, rows.get(task.name));
    publisher.emit('written', task);
  }
  await notifier.announce(store, inserted);
  return inserted;
}
