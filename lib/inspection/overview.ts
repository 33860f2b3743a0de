import { countRuns, countTasks } from '../store/reports/counts.js';
import { ofRunTimeTasks, readServedQueues } from '../store/reports/queues.js';
import { readDeclared } from '../store/reports/problems.js';
import { readNodes } from '../store/queries/nodes.js';
import { readNow } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import type { SchedulerOverview } from '../task/views.js';
import { stateOf } from './task-state.js';

const COUNT_LIMIT = 10_000;
const DAY_MS = 86_400_000;

export async function readOverview(store: Store): Promise<SchedulerOverview> {
  const now = await readNow(store);
  const { live: nodes } = await readNodes(store);
  const queues = ofRunTimeTasks(await readServedQueues(store, nodes));
  const tasks = await countTasks(store, queues, now, COUNT_LIMIT);
  for (const job of await readDeclared(store)) {
    // A job that every node has stopped keeps its due time, but will not run.
    if (job.dueAt === null || stateOf(job, nodes) === 'off') continue;
    const state = job.dueAt > now ? 'scheduled' : 'due';
    tasks[state] = Math.min(tasks[state] + 1, COUNT_LIMIT);
  }
  return {
    now: new Date(now),
    namespace: store.namespace,
    countLimit: COUNT_LIMIT,
    nodes: nodes.length,
    tasks,
    runs: await countRuns(store, now - DAY_MS, COUNT_LIMIT),
  };
}
