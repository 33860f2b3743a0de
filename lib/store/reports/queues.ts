import { type ClusterNode, servesQueue } from '../../task/nodes/cluster-node.js';
import { parseQueue, queueName } from '../../task/queue.js';
import type { Task, TaskKind } from '../../task/task.js';
import { batches } from '../batches.js';
import { isHeldBy } from '../claim-filter.js';
import { readTask, TASK_WITHOUT_PAYLOAD } from '../columns.js';
import type { Row } from '../connection.js';
import { readQueues } from '../queries/maintenance.js';
import { join, raw, sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';
import { anyOf, countUpTo, fromTasks } from './select-tasks.js';

/** A queue, and the nodes that serve it. */
export interface Queue {
  readonly name: string;
  readonly kind: TaskKind;
  /** The handler of a queue of stored tasks. */
  readonly handler: string | null;
  /** The live nodes that claim from the queue. A node claims only the function tasks that it holds. */
  readonly nodes: readonly ClusterNode[];
}

// SQLite allows up to 500 terms in a UNION.
const QUEUES_IN_A_STATEMENT = 100;

/** Reads the queues that have rows with a due time, and finds the nodes that serve each. */
export async function readServedQueues(
  store: Store,
  nodes: readonly ClusterNode[],
): Promise<Queue[]> {
  return (await readQueues(store)).map((name) => queueNamed(name, nodes));
}

/** The queues that the nodes claim from, in use or not. A run that ends can put a row into any of them. */
export function queuesOfNodes(nodes: readonly ClusterNode[]): Queue[] {
  const names = nodes.flatMap(({ pools, handlers }) =>
    ['', ...Object.keys(pools)].flatMap((pool) => [
      queueName('declared'),
      queueName('function', pool),
      ...handlers.map((handler) => queueName('stored', pool, handler)),
    ]),
  );
  return [...new Set(names)].map((name) => queueNamed(name, nodes));
}

function queueNamed(name: string, nodes: readonly ClusterNode[]): Queue {
  const { kind, handler } = parseQueue(name);
  return { name, kind, handler, nodes: nodes.filter((node) => servesQueue(node, name)) };
}

/** The queues of run-time tasks. The jobs' queue is left out, because jobs are few and are all read. */
export function ofRunTimeTasks(queues: readonly Queue[]): Queue[] {
  return queues.filter(({ name }) => name !== queueName('declared'));
}

/** Whether a queue of run-time tasks can have rows that no live node runs. */
export function mayHaveOrphans({ kind, nodes }: Queue): boolean {
  return kind === 'function' || nodes.length === 0;
}

/** Among the rows of a queue of run-time tasks, the condition for those that a live node can run. */
export function isServed({ kind, nodes }: Queue): Sql {
  if (kind === 'stored') return raw(nodes.length > 0 ? '1 = 1' : '1 = 0');
  return sql`(${anyOf(nodes.map(({ id }) => isHeldBy(id)))}) IS TRUE`;
}

/** Reads up to `limit` rows of the queues that meet a condition, the earliest of each queue first. */
export async function readInQueues(
  store: Store,
  queues: readonly Queue[],
  condition: (queue: Queue) => Sql,
  limit: number,
): Promise<Task[]> {
  const rows = await inBatches(store, queues, (batch) => {
    const selects = batch.map((queue) =>
      earliest(store, TASK_WITHOUT_PAYLOAD, queue, condition(queue)),
    );
    return sql`${unionOf(selects, limit)} LIMIT ${limit}`;
  });
  return rows.slice(0, limit).map(readTask);
}

/** Counts the rows of all the queues that meet a condition, up to `limit`. */
export async function countInQueues(
  store: Store,
  queues: readonly Queue[],
  condition: Sql,
  limit: number,
): Promise<number> {
  const rows = await inBatches(store, queues, (batch) => {
    const selects = batch.map((queue) => earliest(store, raw('t.due_at'), queue, condition));
    return sql`SELECT ${countUpTo(unionOf(selects, limit), limit)} AS total`;
  });
  const total = rows.reduce((sum, row) => sum + Number(row.total), 0);
  return Math.min(total, limit);
}

/** The condition for rows that are due at a time. */
export function isDueBy(time: number): Sql {
  return sql`t.due_at <= ${time}`;
}

/** Counts the due rows of each queue, up to `limit` each. */
export async function countDueByQueue(
  store: Store,
  queues: readonly Queue[],
  now: number,
  limit: number,
): Promise<number[]> {
  const counts: number[] = [];
  for (const batch of batches(queues, QUEUES_IN_A_STATEMENT)) {
    const columns = batch.map((queue, index) => {
      const due = earliest(store, raw('t.due_at'), queue, isDueBy(now));
      return sql`${countUpTo(due, limit)} AS ${raw(`queue_${index}`)}`;
    });
    const { rows } = await store.connection.query(sql`SELECT ${join(columns)}`);
    counts.push(...batch.map((_, index) => Number(rows[0]?.[`queue_${index}`])));
  }
  return counts;
}

/** The ORDER BY keeps the plan on the index, because a limit alone invites a table scan. */
function earliest(store: Store, columns: Sql, queue: Queue, condition: Sql): Sql {
  return sql`SELECT ${columns} ${fromTasks(store, 'task_due')}
    AND t.queue = ${queue.name} AND t.due_at IS NOT NULL AND ${condition} ORDER BY t.due_at`;
}

function unionOf(selects: readonly Sql[], limit: number): Sql {
  const terms = selects.map(
    (select, index) => sql`SELECT * FROM (${select} LIMIT ${limit}) ${raw(`queue_${index}`)}`,
  );
  return join(terms, ' UNION ALL ');
}

async function inBatches(
  store: Store,
  queues: readonly Queue[],
  statement: (batch: Queue[]) => Sql,
): Promise<Row[]> {
  const rows: Row[] = [];
  for (const batch of batches(queues, QUEUES_IN_A_STATEMENT)) {
    rows.push(...(await store.connection.query(statement(batch))).rows);
  }
  return rows;
}
