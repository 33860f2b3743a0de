import { queueOf } from '../../task/queue.js';
import type { RowChange } from '../../task/row-change.js';
import type { RunRecord } from '../../task/run-record.js';
import type { Task } from '../../task/task.js';
import { batches, inBatches } from '../batches.js';
import { readTask, WHOLE_TASK } from '../columns.js';
import { NOTHING, sql } from '../sql.js';
import { type NewTask, snapshotsOf, type Store } from '../store.js';
import { startsWith } from './name-prefix.js';
import { fromTasks, HAS_FAILED, selectNames } from './select-tasks.js';

// Estimates for batching: a row's texts other than its payload, and a recorded error with its causes.
const ROW_CHARACTERS = 500;
const ERROR_CHARACTERS = 20_000;

/** Reads the database's time. */
export async function readNow(store: Store): Promise<number> {
  const { rows } = await store.connection.query(sql`SELECT ${store.now()} AS now`);
  return Number(rows[0]?.now);
}

/**
 * Reads rows by name, and the database's time, which is unknown if no row was found. With `lock`,
 * inside a transaction, it locks the rows in the order of their names.
 */
export async function readTasks(
  store: Store,
  names: readonly string[],
  lock?: 'wait' | 'skip',
): Promise<{ tasks: Map<string, Task>; now: number | undefined }> {
  const { dialect } = store;
  const tasks = new Map<string, Task>();
  let now: number | undefined;
  for (const batch of batches(names.toSorted(), dialect.batchSize)) {
    const { rows } = await store.connection.query(sql`
      SELECT ${WHOLE_TASK}, ${store.now()} AS now ${fromTasks(store, 'primary')}
        AND t.name ${dialect.oneOf(batch)}
      ORDER BY t.name ${lock ? dialect.lock(lock) : NOTHING}`);
    for (const row of rows) {
      tasks.set(row.name as string, readTask(row));
      now = Number(row.now);
    }
  }
  return { tasks, now };
}

/**
 * Whether locking a name would lock a gap. In a caller's REPEATABLE READ transaction, InnoDB does that
 * for a missing row, and blocks all inserts there. Elsewhere this returns false without a query.
 */
export async function wouldLockGap(store: Store, name: string): Promise<boolean> {
  const views = snapshotsOf(store);
  if (views.length === 1) return false;
  for (const view of views) if ((await readTasks(view, [name])).tasks.size > 0) return false;
  return true;
}

/** Inserts the tasks whose names are free, and returns those names. Several batches need a transaction. */
export async function insertTasks(store: Store, tasks: readonly NewTask[]): Promise<Set<string>> {
  const insert = (batch: NewTask[]): Promise<string[]> => store.dialect.insert(store, batch);
  const length = ({ task }: NewTask): number => lengthOf(task);
  return new Set(await inBatches(tasks, store.dialect.batchSize, insert, length));
}

/**
 * Writes each change whose row is unchanged and not locked. Returns whether each was written. With
 * `ifExpired` the row's lease must have ended too, because a renewal does not change the revision.
 */
export function writeChanges(
  store: Store,
  changes: readonly RowChange[],
  ifExpired = false,
): Promise<boolean[]> {
  const length = ({ before, after, records }: RowChange): number =>
    lengthOf(after ?? before) + (records?.some(({ error }) => error) ? ERROR_CHARACTERS : 0);
  const isKept = ({ status }: RunRecord): boolean =>
    store.history === 'failures' && status !== 'succeeded';
  const kept =
    store.history === 'all'
      ? changes
      : changes.map((change) => ({ ...change, records: change.records?.filter(isKept) }));
  const { dialect } = store;
  const write = (batch: RowChange[]): Promise<boolean[]> => dialect.write(store, batch, ifExpired);
  return inBatches(kept, dialect.batchSize, write, length);
}

/** Notifies other nodes of the tasks that are due soon, if the database has notifications. */
export async function notify(store: Store, tasks: readonly Task[], now: number): Promise<void> {
  const earliest = new Map<string, number>();
  for (const task of tasks) {
    if (task.dueAt === null || task.dueAt > now + store.notifyWithinMs) continue;
    earliest.set(queueOf(task), Math.min(task.dueAt, earliest.get(queueOf(task)) ?? Infinity));
  }
  for (const [queue, dueAt] of earliest) await store.dialect.notify?.(store, queue, dueAt);
}

/** Reads the names of the run-time tasks that will or may still run, in order. */
export function readActiveNames(store: Store, prefix: string, limit?: number): Promise<string[]> {
  const rest = sql`t.kind <> 'declared' AND t.ended IS NULL AND t.parent IS NULL
    ${prefix ? sql`AND ${startsWith(prefix)}` : NOTHING}
    ORDER BY t.name ${limit === undefined ? NOTHING : sql`LIMIT ${limit}`}`;
  return selectNames(store, 'primary', rest);
}

/** Reads the names of the children, which run the ticks of an `overlap: 'allow'` task. */
export function readChildNames(store: Store, parent: string): Promise<string[]> {
  const isChild = sql`${startsWith(`${parent}@`)} AND t.parent = ${parent}`;
  return selectNames(store.outside ?? store, 'primary', isChild);
}

/** Locks and reads a task's children, inside a transaction. */
export async function lockChildren(store: Store, parent: string): Promise<Task[]> {
  const { tasks } = await readTasks(store, await readChildNames(store, parent), 'wait');
  return [...tasks.values()];
}

/** Reads the next batch of names of one-offs that have failed for good, in order. */
export function readFailedNames(
  store: Store,
  handler: string | undefined,
  after: string,
): Promise<string[]> {
  const rest = sql`${HAS_FAILED} AND t.name > ${after}
    ${handler === undefined ? NOTHING : sql`AND t.handler = ${handler}`}
    ORDER BY t.name LIMIT ${store.dialect.batchSize}`;
  return selectNames(store, 'task_failing', rest);
}

function lengthOf(task: Task): number {
  return ROW_CHARACTERS + (task.payload?.length ?? 0);
}
