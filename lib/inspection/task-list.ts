import { readServedQueues } from '../store/reports/queues.js';
import { readClaimed } from '../store/reports/running.js';
import { readTaskPage } from '../store/reports/task-page.js';
import { readNodes } from '../store/queries/nodes.js';
import { readNow, readTasks, readWholeTask } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { dependenciesOf } from '../task/edit/dependencies.js';
import type { Limits } from '../task/limits/limit.js';
import { parsePayload } from '../task/payload.js';
import { publicName, type Task } from '../task/task.js';
import type { Page } from '../task/page.js';
import type { TaskInfo } from '../task/views.js';
import { type Cursor, nextCursor } from './cursor.js';
import type { ParsedTaskFilter } from './task-filter.js';
import { findBlocks } from './limits.js';
import { addProgress } from './progress.js';
import { isVisible, shownState, type ClusterSnapshot, taskInfoOf } from './task-info.js';
import { isDue } from './task-state.js';

/** Returns a page of tasks. Every page but the last is full. */
export async function listTasks(
  store: Store,
  filter: ParsedTaskFilter,
  limits: Limits,
): Promise<Page<TaskInfo>> {
  const { limit, state, due } = filter;
  const snapshot = await readSnapshot(store);
  const query = {
    ...filter,
    now: snapshot.now,
    queues: await readServedQueues(store, snapshot.nodes),
    pools: snapshot.nodes.flatMap(({ pools }) => Object.keys(pools)),
    runningParents: [...new Set(snapshot.children.map(publicName))],
  };
  const isWanted = (task: Task): boolean =>
    isVisible(task) &&
    (state === undefined || shownState(task, snapshot) === state) &&
    (due === undefined || isDue(task, snapshot.nodes, snapshot.now) === due);

  // For some states the store returns every declared job, so the batch leaves room for them all.
  // One read is then nearly always enough.
  const mostJobs = Math.max(0, ...snapshot.nodes.map(({ jobs }) => jobs.length));
  const batchSize = limit + 1 + (state ? mostJobs : 0);
  const found: Task[] = [];
  let after: string | undefined = filter.cursor?.name ?? '';
  while (after !== undefined && found.length <= limit) {
    const rows = await readTaskPage(store, query, after, batchSize);
    found.push(...rows.filter(isWanted));
    after = rows[batchSize - 1]?.name;
  }
  const items = await toTaskInfos(store, found.slice(0, limit), snapshot, limits);
  const cursors = found.map(({ name }): Cursor => ({ at: 'task', name }));
  return { items, nextCursor: nextCursor(cursors, limit) };
}

export async function getTask(
  store: Store,
  name: string,
  limits: Limits,
): Promise<TaskInfo | null> {
  const task = await readWholeTask(store, name);
  if (task === undefined || !isVisible(task)) return null;
  const [info = null] = await toTaskInfos(store, [task], await readSnapshot(store), limits);
  if (info && task.payload !== null) info.payload = parsePayload(task.payload);
  return info;
}

async function readSnapshot(store: Store): Promise<ClusterSnapshot> {
  return {
    now: await readNow(store),
    nodes: (await readNodes(store)).live,
    children: await readClaimed(store, { childrenOnly: true }),
  };
}

async function toTaskInfos(
  store: Store,
  tasks: Task[],
  snapshot: ClusterSnapshot,
  limits: Limits,
): Promise<TaskInfo[]> {
  const dependencies = await readTasks(store, [...new Set(tasks.flatMap(dependenciesOf))]);
  const blocks = await findBlocks(store, tasks, snapshot, limits);
  const find = (name: string): Task | undefined => dependencies.tasks.get(name);
  const infos = tasks.map((task) => taskInfoOf(task, snapshot, find, blocks.get(task.name)));
  await addProgress(
    store,
    infos.map(({ running }) => running),
  );
  return infos;
}
