import { ABORT_MESSAGE } from '../../task/abort.js';
import type { Hold } from '../../task/hold.js';
import type { Task } from '../../task/task.js';
import { queryColumn } from '../connection.js';
import { IS_DECLARED, selectTasks } from '../queries/select-tasks.js';
import { sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';
import {
  isDueBy,
  isServed,
  mayHaveOrphans,
  ofRunTimeTasks,
  type Queue,
  readInQueues,
  withRowsOverdueBy,
} from './queues.js';
import { readClaimed } from './running.js';

/** The condition for rows whose last run no operator has aborted. */
export const NOT_ABORTED = sql`COALESCE(t.last_error, '') <> ${ABORT_MESSAGE}`;

/** Reads the declared jobs and their children, in the order of their names. */
export function readDeclared(store: Store): Promise<Task[]> {
  return selectTasks(store, 'task_kind', sql`${IS_DECLARED} ORDER BY t.name`);
}

/**
 * Reads the rows that may have a problem, some of them twice: all declared jobs and all runs in progress,
 * and up to `limit` run-time tasks for each kind of problem.
 */
export async function readProblemCandidates(
  store: Store,
  allQueues: readonly Queue[],
  holds: readonly Hold[],
  overdueBy: number,
  limit: number,
): Promise<Task[]> {
  const queues = ofRunTimeTasks(allQueues);
  const overdue = withRowsOverdueBy(queues, holds, overdueBy).filter(
    ({ nodes }) => nodes.length > 0,
  );
  const isUnserved = (queue: Queue): Sql => sql`NOT (${isServed(queue)})`;
  // A quote inside a JSON string is escaped, so this pattern matches nothing but the key.
  const invalid = sql`t.override IS NOT NULL AND t.override LIKE ${'%"error":"%'}
    AND (t.ended IS NULL OR t.ended = 'failed') ORDER BY t.name LIMIT ${limit}`;
  const failing = sql`t.failures > 0 AND t.kind <> 'declared' AND ((t.ended = 'failed' AND ${NOT_ABORTED})
      OR (t.ended IS NULL AND t.paused = 0 AND COALESCE(t.due_at, t.lease_until) IS NOT NULL))
    ORDER BY t.name LIMIT ${limit}`;
  return [
    ...(await readDeclared(store)),
    ...(await readClaimed(store)),
    ...(await selectTasks(store, 'task_override', invalid)),
    ...(await readInQueues(store, overdue, () => isDueBy(overdueBy), limit)),
    ...(await readInQueues(store, queues.filter(mayHaveOrphans), isUnserved, limit)),
    ...(await selectTasks(store, 'task_failing', failing)),
  ];
}

/** Reads the names in the schedule table that no task has. */
export function readUnmatchedRows(store: Store, limit: number): Promise<string[]> {
  const { tables, namespace } = store;
  const select = sql`
    SELECT s.name FROM ${tables.schedule} s
    WHERE s.namespace = ${namespace} AND (
      SELECT 1 FROM ${tables.task} t WHERE t.namespace = ${namespace} AND t.name = s.name
    ) IS NULL
    ORDER BY s.name LIMIT ${limit}`;
  return queryColumn(store.connection, select);
}
