import { queuesOfNodes, readServedQueues } from '../store/reports/queues.js';
import { readClaimed } from '../store/reports/running.js';
import { readTaskPage } from '../store/reports/task-page.js';
import { readNodes } from '../store/queries/nodes.js';
import { readNow, readTasks } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { dependenciesOf } from '../task/edit/dependencies.js';
import { parsePayload } from '../task/payload.js';
import { publicName, type Task } from '../task/task.js';
import type { Page, TaskInfo } from '../task/views.js';
import { encodeCursor } from './cursor.js';
import type { ParsedTaskFilter } from './filters.js';
import { isVisible, shownState, type DesiredState, taskInfoOf } from './task-info.js';

/** A page of tasks. Only the last is short. */
export async function listTasks(store: Store, filter: ParsedTaskFilter): Promise<Page<TaskInfo>> {
  const { limit, state } = filter;
  const around = await readSurroundings(store);
  const query = {
    ...filter,
    queues: await readServedQueues(store, around.nodes),
    possibleQueues: queuesOfNodes(around.nodes),
    runningParents: [...new Set(around.children.map(publicName))],
  };
  const isWanted = (task: Task): boolean =>
    isVisible(task) && (state === undefined || shownState(task, around) === state);

  // The store gives every declared job for some states, so one read is nearly always enough.
  const batchSize = limit + 1 + (state ? Math.max(0, ...around.nodes.map(jobCount)) : 0);
  const found: Task[] = [];
  let after: string | undefined = filter.cursor?.name ?? '';
  while (after !== undefined && found.length <= limit) {
    const rows = await readTaskPage(store, query, after, batchSize);
    found.push(...rows.filter(isWanted));
    after = rows[batchSize - 1]?.name;
  }
  const last = found.length > limit ? found[limit - 1] : undefined;
  return {
    items: await describe(store, found.slice(0, limit), around),
    nextCursor: last ? encodeCursor({ at: 'task', name: last.name }) : null,
  };
}

/** One task, with its payload. */
export async function getTask(store: Store, name: string): Promise<TaskInfo | null> {
  const task = (await readTasks(store, [name])).tasks.get(name);
  if (task === undefined || !isVisible(task)) return null;
  const [info = null] = await describe(store, [task], await readSurroundings(store));
  if (info && task.payload !== null) info.payload = parsePayload(task.payload);
  return info;
}

async function readSurroundings(store: Store): Promise<DesiredState> {
  return {
    now: await readNow(store),
    nodes: (await readNodes(store)).live,
    children: await readClaimed(store, { childrenOnly: true }),
  };
}

async function describe(store: Store, tasks: Task[], around: DesiredState): Promise<TaskInfo[]> {
  const dependencies = await readTasks(store, [...new Set(tasks.flatMap(dependenciesOf))]);
  return tasks.map((task) => taskInfoOf(task, around, (name) => dependencies.tasks.get(name)));
}

function jobCount({ jobs }: DesiredState['nodes'][number]): number {
  return jobs.length;
}
