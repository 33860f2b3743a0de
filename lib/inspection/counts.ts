import { countDueByQueue, countRuns, countTasks } from '../store/reports/counts.js';
import { ofRunTimeTasks, readServedQueues } from '../store/reports/queues.js';
import { readDeclared } from '../store/reports/problems.js';
import { readClaimed } from '../store/reports/running.js';
import { readNodes } from '../store/queries/nodes.js';
import { readNow } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import type { Limits } from '../task/limits/limit.js';
import type { HoldInfo, LimitInfo } from '../task/limits/views.js';
import { publicName, type TaskKind } from '../task/task.js';
import type { SchedulerOverview } from '../task/views.js';
import { DAY_MS } from '../time/days.js';
import { listHolds, listLimits } from './limits.js';
import { isDue } from './task-state.js';

/** The values that the metrics report as gauges. */
export interface Gauges {
  /** The database's time. */
  readonly now: number;
  /** How many rows are due and wait for a node. A handler has an entry for each pool. */
  readonly backlog: { kind: TaskKind; name: string; handler: string | null; count: number }[];
  /** When each declared job last succeeded, if it ever has. */
  readonly lastSuccess: { name: string; at: number }[];
  readonly limits: LimitInfo[];
  readonly holds: HoldInfo[];
}

/** Counting stops here. */
export const COUNT_LIMIT = 10_000;
const BACKLOG_LIMIT = 100_000;
const RUN_STATUSES = ['succeeded', 'failed', 'lost', 'skipped', 'missed'] as const;

export async function readOverview(store: Store): Promise<SchedulerOverview> {
  const { now, nodes, jobs, queues } = await readCluster(store);
  const runningParents = (await readClaimed(store, { childrenOnly: true })).map(publicName);
  const query = { queues, runningParents, now };
  const { aborted, ...tasks } = await countTasks(store, query, COUNT_LIMIT);
  for (const job of jobs) {
    const due = isDue(job, nodes, now);
    if (due === undefined || job.parent !== null) continue;
    const state = due ? 'due' : 'scheduled';
    tasks[state] = Math.min(tasks[state] + 1, COUNT_LIMIT);
  }
  const since = now - DAY_MS;
  const runs = await countRuns(store, RUN_STATUSES, { since }, COUNT_LIMIT);
  // Aborts are rare, so a count of them would read every failure. This one stops at the limit.
  const failures = await countRuns(store, ['failed'], { since, aborted: false }, COUNT_LIMIT);
  return {
    now: new Date(now),
    namespace: store.namespace,
    countLimit: COUNT_LIMIT,
    nodes: nodes.length,
    tasks,
    runs,
    aborted: { tasks: aborted, runs: runs.failed - failures.failed },
  };
}

export async function readGauges(store: Store, limits: Limits): Promise<Gauges> {
  const { now, nodes, jobs, queues } = await readCluster(store);
  const counts = await countDueByQueue(store, queues, now, BACKLOG_LIMIT);
  const handlers = new Set(nodes.flatMap((node) => node.handlers));
  return {
    now,
    backlog: [
      ...jobs.map((job) => {
        const waits = isDue(job, nodes, now);
        return { kind: job.kind, name: publicName(job), handler: null, count: waits ? 1 : 0 };
      }),
      ...[...handlers].map((handler) => ({ kind: 'stored' as const, name: '', handler, count: 0 })),
      ...queues.map(({ kind, handler }, index) => ({
        kind,
        name: '',
        handler,
        count: counts[index] ?? 0,
      })),
    ],
    lastSuccess: jobs.flatMap(({ name, parent, lastSuccessAt: at }) =>
      parent === null && at !== null ? [{ name, at }] : [],
    ),
    limits: await listLimits(store, limits),
    holds: await listHolds(store),
  };
}

/** Reads the declared jobs, which are counted here, and the other queues, which the store counts. */
async function readCluster(store: Store) {
  const now = await readNow(store);
  const { live: nodes } = await readNodes(store);
  const jobs = await readDeclared(store);
  return { now, nodes, jobs, queues: ofRunTimeTasks(await readServedQueues(store, nodes)) };
}
