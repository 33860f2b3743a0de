import { queuesOfHandler } from '../../task/queue.js';
import type { Task } from '../../task/task.js';
import type { TaskFilter } from '../../task/views.js';
import { TASK_WITHOUT_PAYLOAD } from '../columns.js';
import type { IndexRange } from '../dialect.js';
import {
  HAS_FAILED,
  IS_CLAIMED,
  IS_DECLARED,
  IS_FUNCTION,
  IS_PAUSED,
  queryTasks,
} from '../queries/select-tasks.js';
import { startsWith } from '../queries/name-prefix.js';
import { anyOf, join, NOTHING, raw, sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';
import { countExpiring, countInQueues } from './counts.js';
import { isDueBy, isServed, type Queue, withRowsDueBy } from './queues.js';

/** Selects the rows for a page of tasks. */
interface TaskQuery extends Omit<TaskFilter, 'cursor' | 'limit'> {
  readonly now: number;
  readonly queues: readonly Queue[];
  /** The pools of the live nodes. */
  readonly pools: readonly string[];
  /** The tasks that have a running child. */
  readonly runningParents: readonly string[];
}

const ALWAYS = raw('1 = 1');
const IS_IDLE = raw('t.due_at IS NULL AND t.lease_until IS NULL AND t.ended IS NULL');
const ENDED_DONE = raw("t.ended = 'done'");
const IS_DONE = sql`t.expires_at IS NOT NULL AND ${ENDED_DONE}`;

/**
 * Reads the next rows after a name that may match the query. The caller filters them further: it leaves
 * out children, and a job's state depends on the live nodes.
 */
export async function readTaskPage(
  store: Store,
  query: TaskQuery,
  after: string,
  limit: number,
): Promise<Task[]> {
  const ranges = rangesOf(store, query);
  if (ranges.length === 0) return [];
  const { dialect, tables, namespace } = store;
  const nameCondition = sql`t.name > ${after} AND ${hasDueTime(query)}
    ${query.prefix ? sql`AND ${startsWith(query.prefix)}` : NOTHING}
    ${query.search ? sql`AND ${dialect.nameContains(query.search)}` : NOTHING}`;
  const matches =
    (await dialect.pageCondition?.(store, { ranges, nameCondition, limit })) ??
    sql`${nameCondition} AND ${anyOf(ranges.map(({ condition }) => condition))}`;
  const select = sql`
    SELECT ${TASK_WITHOUT_PAYLOAD} FROM ${tables.task} t
    WHERE t.namespace = ${namespace} AND ${matches} ORDER BY t.name LIMIT ${limit}`;
  return queryTasks(store, select);
}

/** The ranges that hold the rows of the wanted state, kind and handler. It mirrors `stateOf`. */
function rangesOf(store: Store, query: TaskQuery): IndexRange[] {
  const { state, due, includeDone, kind, handler, runningParents } = query;
  const isWanted = (queue: Queue): boolean =>
    (!kind || queue.kind === kind) && (!handler || queue.handler === handler);
  const queues = (due ? withRowsDueBy(query.queues, query.now) : query.queues).filter(isWanted);
  const where = (condition: Sql, count?: IndexRange['count']): IndexRange => ({
    condition: sql`${condition}
      ${kind ? sql`AND t.kind = ${kind}` : NOTHING}
      ${kind && kind !== 'stored' ? raw("AND t.kind <> 'stored'") : NOTHING}
      ${handler ? sql`AND t.kind = 'stored' AND t.handler = ${handler}` : NOTHING}`,
    count,
  });
  // Claimed rows need no count: there are no more of them than the nodes have slots.
  const claimed = where(IS_CLAIMED, () => 0);

  switch (state) {
    case undefined:
      if (due !== undefined) return waitingInEach(store, query, queues);
      // Every row of the kind is wanted, so one pass over the names finds them all.
      if (includeDone && !handler) {
        return [kind === 'stored' ? { condition: isInWantedQueue(query, []) } : where(ALWAYS)];
      }
      return [
        waitingIn(store, query, queues, isInWantedQueue(query, queues)),
        claimed,
        where(IS_IDLE),
        where(HAS_FAILED),
        ...(includeDone ? rangesOf(store, { ...query, state: 'done' }) : []),
      ];
    case 'scheduled':
    case 'orphaned':
      return [where(IS_DECLARED), ...waitingFor(store, query, queues, state === 'scheduled')];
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
      // The primary key does not include a done row's kind or handler.
      return kind || handler
        ? [where(IS_DONE, () => 0)]
        : [{ ...where(IS_DONE, (limit) => countExpiring(store, limit)), inKey: ENDED_DONE }];
  }
}

/** The condition for the rows that `due` asks for. */
function hasDueTime({ due, now }: TaskQuery): Sql {
  if (due === undefined) return ALWAYS;
  return due ? isDueBy(now) : sql`t.due_at > ${now}`;
}

/** Names each of the queues, so that their index can find the rows by their due time. */
function waitingInEach(store: Store, query: TaskQuery, queues: readonly Queue[]): IndexRange[] {
  if (queues.length === 0) return [];
  return [waitingIn(store, query, queues, isOneOf(queues.map(({ name }) => name)))];
}

/** A queue implies its kind and handler, so the columns in the primary key are enough. */
function waitingIn(
  store: Store,
  query: TaskQuery,
  queues: readonly Queue[],
  isInQueue: Sql,
): IndexRange {
  return {
    condition: sql`t.due_at IS NOT NULL AND ${isInQueue}`,
    count: (limit) => countInQueues(store, queues, hasDueTime(query), limit),
  };
}

/** Covers more than the queues `inUse`, because a run that ends meanwhile can put a row into another. */
function isInWantedQueue({ kind, handler, pools }: TaskQuery, inUse: readonly Queue[]): Sql {
  if (handler) {
    if (kind && kind !== 'stored') return raw('1 = 0');
    const possible = ['', ...pools].flatMap((pool) => queuesOfHandler(handler, pool));
    return isOneOf([...inUse.map(({ name }) => name), ...possible]);
  }
  // A queue's name is its kind, and then a colon or nothing. A semicolon is the next character.
  return kind ? sql`t.queue >= ${kind} AND t.queue < ${`${kind};`}` : ALWAYS;
}

function isOneOf(queues: readonly string[]): Sql {
  return sql`t.queue IN (${join([...new Set(queues)])})`;
}

/** The waiting run-time tasks that a live node can run or, without `served`, that no node can. */
function waitingFor(
  store: Store,
  query: TaskQuery,
  queues: readonly Queue[],
  served: boolean,
): IndexRange[] {
  const stored = queues.filter(
    ({ kind, nodes }) => kind === 'stored' && nodes.length > 0 === served,
  );
  const functions = queues
    .filter(({ kind }) => kind === 'function')
    .map((queue) => ({
      condition: sql`${IS_FUNCTION} AND t.due_at IS NOT NULL AND t.queue = ${queue.name}
        AND ${raw(served ? '' : 'NOT')} (${isServed(queue)})`,
    }));
  return [...waitingInEach(store, query, stored), ...functions];
}
