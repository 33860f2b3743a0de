import { countDueByQueue } from '../store/reports/counts.js';
import { ofRunTimeTasks, readServedQueues } from '../store/reports/queues.js';
import { readDeclared } from '../store/reports/problems.js';
import { readNodes } from '../store/queries/nodes.js';
import { readNow } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { publicName, type TaskKind } from '../task/task.js';
import { stateOf } from './task-state.js';

/** The values that the metrics report as gauges. */
export interface Gauges {
  /** How many rows are due and wait for a node. A handler has an entry for each pool. */
  readonly backlog: { kind: TaskKind; name: string; handler: string | null; count: number }[];
  /** When each declared job last succeeded, if it ever has. */
  readonly lastSuccess: { name: string; at: number }[];
}

const BACKLOG_LIMIT = 100_000;

export async function readGauges(store: Store): Promise<Gauges> {
  const now = await readNow(store);
  const { live: nodes } = await readNodes(store);
  const jobs = await readDeclared(store);
  const queues = ofRunTimeTasks(await readServedQueues(store, nodes));
  const counts = await countDueByQueue(store, queues, now, BACKLOG_LIMIT);
  const handlers = new Set(nodes.flatMap((node) => node.handlers));
  return {
    backlog: [
      ...jobs.map((job) => {
        const waits = job.dueAt !== null && job.dueAt <= now && stateOf(job, nodes) !== 'off';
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
  };
}
