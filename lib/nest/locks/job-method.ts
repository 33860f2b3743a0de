import type { TaskRun } from '../../task/task-run.js';

const jobMethods = new WeakMap<TaskRun, { instance: object; method: string | symbol }>();

/** Records which method a run is about to call, to tell that call from the calls nested in it. */
export function markJobMethod(run: TaskRun, instance: object, method: string | symbol): void {
  jobMethods.set(run, { instance, method });
}

/** Whether the scheduler made this call. True only once: later calls come from the app's code. */
export function entersJobMethod(run: TaskRun, instance: object, method: string | symbol): boolean {
  const marked = jobMethods.get(run);
  return marked?.instance === instance && marked.method === method && jobMethods.delete(run);
}
