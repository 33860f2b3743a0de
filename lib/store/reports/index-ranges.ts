import type { TaskFilter } from '../../task/views.js';
import { join, NOTHING, raw, type Sql, sql } from '../sql.js';
import type { Store } from '../store.js';
import { countInQueues, isServed, type Queue } from './queues.js';
import {
  countUpTo,
  fromTasks,
  HAS_FAILED,
  IS_CLAIMED,
  IS_DECLARED,
  IS_PAUSED,
} from './select-tasks.js';

/** Which rows a page of tasks is made from. */
export interface TaskQuery extends Omit<TaskFilter, 'cursor' | 'limit'> {
  readonly queues: readonly Queue[];
  /** Those that may have come into use since `queues` was read. */
  readonly possibleQueues: readonly Queue[];
  /** The tasks that have a tick running in a row of its own. */
  readonly runningParents: readonly string[];
}

/** Rows that one partial index holds. */
export interface Place {
  readonly condition: Sql;
  /** Where that index is not in the order of the names: how many rows it has, up to a limit. */
  readonly count?: (limit: number) => number | Promise<number>;
  /** The same rows by the columns that PostgreSQL's key includes, if `condition` names others. */
  readonly inKey?: Sql;
}

const IS_IDLE = raw('t.due_at IS NULL AND t.lease_until IS NULL AND t.ended IS NULL');
const ENDED_DONE = raw("t.ended = 'done'");
const IS_DONE = sql`t.expires_at IS NOT NULL AND ${ENDED_DONE}`;
const IS_FUNCTION = raw("t.kind <> 'stored' AND t.kind = 'function'");

/** Where the rows of the wanted state, kind and handler are. It mirrors `stateOf` in the engine. */
export function placesOf(store: Store, query: TaskQuery): Place[] {
  const { state, kind, handler, runningParents } = query;
  const isWanted = (queue: Queue): boolean =>
    (!kind || queue.kind === kind) && (!handler || queue.handler === handler);
  const queues = query.queues.filter(isWanted);
  const where = (condition: Sql, count?: Place['count']): Place => ({
    condition: sql`${condition}
      ${kind ? sql`AND t.kind = ${kind}` : NOTHING}
      ${kind && kind !== 'stored' ? raw("AND t.kind <> 'stored'") : NOTHING}
      ${handler ? sql`AND t.kind = 'stored' AND t.handler = ${handler}` : NOTHING}`,
    count,
  });
  // They are as many as the nodes have slots.
  const claimed = where(IS_CLAIMED, () => 0);

  switch (state) {
    case undefined:
      return [
        ...waitingIn(store, queues, query.possibleQueues.filter(isWanted)),
        claimed,
        where(IS_IDLE),
        where(HAS_FAILED),
      ];
    case 'scheduled':
    case 'orphaned':
      return [where(IS_DECLARED), ...waitingFor(store, queues, state === 'scheduled')];
    case 'running':
      return runningParents.length === 0
        ? [claimed]
        : [claimed, where(sql`t.name IN (${join(runningParents)})`)];
    case 'waiting':
      return [where(IS_DECLARED)];
    case 'off':
      return [where(IS_DECLARED), where(sql`${IS_IDLE} AND t.paused = 0`)];
    case 'paused':
      return [where(IS_PAUSED)];
    case 'failed':
      return [where(HAS_FAILED)];
    case 'done':
      // The key cannot tell a done row's kind or handler.
      return kind || handler
        ? [where(IS_DONE, () => 0)]
        : [{ ...where(IS_DONE, (limit) => countExpiring(store, limit)), inKey: ENDED_DONE }];
  }
}

/** A queue implies its kind and handler, so the key's included columns answer this. */
function waitingIn(
  store: Store,
  queues: readonly Queue[],
  possible: readonly Queue[] = [],
): Place[] {
  const names = new Set([...queues, ...possible].map(({ name }) => name));
  if (names.size === 0) return [];
  return [
    {
      condition: sql`t.due_at IS NOT NULL AND t.queue IN (${join([...names])})`,
      count: (limit) => countInQueues(store, queues, raw('1 = 1'), limit),
    },
  ];
}

/** The run-time tasks that wait, and that a live node can run, or that none can. */
function waitingFor(store: Store, queues: readonly Queue[], served: boolean): Place[] {
  const stored = queues.filter(
    ({ kind, takers }) => kind === 'stored' && takers.length > 0 === served,
  );
  const functions = queues
    .filter(({ kind }) => kind === 'function')
    .map((queue) => ({
      condition: sql`${IS_FUNCTION} AND t.due_at IS NOT NULL AND t.queue = ${queue.name}
        AND ${raw(served ? '' : 'NOT')} (${isServed(queue)})`,
    }));
  return [...waitingIn(store, stored), ...functions];
}

async function countExpiring(store: Store, limit: number): Promise<number> {
  const expiring = sql`SELECT 1 AS one ${fromTasks(store, 'task_expiry')}
    AND t.expires_at IS NOT NULL ORDER BY t.expires_at`;
  const { rows } = await store.connection.query(sql`SELECT ${countUpTo(expiring, limit)} AS total`);
  return Number(rows[0]?.total);
}
