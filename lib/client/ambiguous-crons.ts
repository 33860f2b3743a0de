// A cron that Quartz and Spring read a day apart is refused, unless the task has it already. Apps
// register their tasks again at each boot, often from their users' data, and that must not fail.
import type { Reporter } from '../runtime/reporter.js';
import { readTasks } from '../store/queries/tasks.js';
import { snapshotsOf, type Store } from '../store/store.js';
import { checkingTask } from '../support/errors.js';
import { show } from '../support/show.js';
import { storedCrons } from '../task/edit/override.js';
import type { When } from '../task/schedule/schedule.js';
import { type Task, unlessEnded } from '../task/task.js';
import { isAmbiguousCron, parseCron } from '../time/cron.js';

interface NamedSchedule {
  readonly name: string;
  readonly when: When;
}

/** Throws if a request has an ambiguous cron that is new to its task. Other requests cost no statement. */
export async function refuseNewAmbiguousCrons(
  reporter: Reporter,
  store: Store,
  requests: readonly NamedSchedule[],
): Promise<void> {
  const ambiguous = requests.flatMap(({ name, when }) =>
    when.type === 'cron' && isAmbiguousCron(when.cron, when.dayMatch) ? { name, when } : [],
  );
  if (ambiguous.length === 0) return;
  const names = ambiguous.map(({ name }) => name);
  const stored = new Map<string, Task>();
  for (const view of snapshotsOf(store)) {
    for (const [name, task] of (await readTasks(view, names)).tasks) stored.set(name, task);
  }
  for (const { name, when } of ambiguous) {
    const task = unlessEnded(stored.get(name));
    const { warning } = checkingTask(name, () =>
      parseCron(when.cron, when.dayMatch, task ? storedCrons(task) : []),
    );
    // The warning is given once for each expression, as ten thousand tenants may share one.
    reporter.warnOnce(`Task ${show(name)}: ${warning}`, warning);
  }
}
