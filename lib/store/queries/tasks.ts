import type { RowChange } from '../../task/row-change.js';
import type { RunRecord } from '../../task/run-record.js';
import { queueOf, type Task } from '../../task/task.js';
import { batches } from '../batches.js';
import { readTask, WHOLE_TASK } from '../columns.js';
import { NOTHING, sql, type Sql } from '../sql.js';
import { type NewTask, snapshotsOf, type Store } from '../store.js';

// Room for a row's other texts, and for a recorded error with its causes.
const ROW_CHARACTERS = 500;
const ERROR_CHARACTERS = 20_000;

/** The database's time. */
export async function readNow(store: Store): Promise<number> {
  const { rows } = await store.connection.query(sql`SELECT ${store.now()} AS now`);
  return Number(rows[0]?.now);
}

/** Rows by their names, and the time at which the last was read if there was one. */
export interface Found {
  readonly tasks: Map<string, Task>;
  readonly now: number | undefined;
}

/** Reads rows by name. With `lock`, inside a transaction, it locks them in the order of their names. */
export async function readTasks(
  store: Store,
  names: readonly string[],
  lock?: 'wait' | 'skip',
): Promise<Found> {
  const { tables, dialect } = store;
  const tasks = new Map<string, Task>();
  let now: number | undefined;
  for (const batch of batches(names.toSorted(), dialect.batchSize)) {
    const { rows } = await store.connection.query(sql`
      SELECT ${WHOLE_TASK}, ${store.now()} AS now
      FROM ${tables.task} t ${dialect.using(tables, 'primary')}
      WHERE t.namespace = ${store.namespace} AND t.name ${dialect.oneOf(batch)}
      ORDER BY t.name ${lock ? dialect.lock(lock) : NOTHING}`);
    for (const row of rows) {
      tasks.set(row.name as string, readTask(row));
      now = Number(row.now);
    }
  }
  return { tasks, now };
}

/**
 * Whether a name has no row, where locking it would do harm: in a caller's REPEATABLE READ, InnoDB
 * locks the gap, and nobody could add a task there. Elsewhere it is false without asking.
 */
export async function wouldLockGap(store: Store, name: string): Promise<boolean> {
  const views = snapshotsOf(store);
  if (views.length === 1) return false;
  for (const view of views) if ((await readTasks(view, [name])).tasks.size > 0) return false;
  return true;
}

/** Adds the rows whose names are free, and gives those names. Several batches need a transaction. */
export async function insertTasks(store: Store, tasks: readonly NewTask[]): Promise<Set<string>> {
  const inserted = new Set<string>();
  for (const batch of batches(tasks, store.dialect.batchSize, ({ task }) => lengthOf(task))) {
    for (const name of await store.dialect.insert(store, batch)) inserted.add(name);
  }
  return inserted;
}

/**
 * Makes each change whose row is as it was read and not locked by another, and tells which those were.
 */
export async function writeChanges(
  store: Store,
  changes: readonly RowChange[],
): Promise<boolean[]> {
  const length = ({ before, after, records }: RowChange): number =>
    lengthOf(after ?? before) + (records?.some(({ error }) => error) ? ERROR_CHARACTERS : 0);
  const isKept = ({ status }: RunRecord): boolean =>
    store.history === 'failures' && status !== 'succeeded';
  const kept =
    store.history === 'all'
      ? changes
      : changes.map((change) => ({ ...change, records: change.records?.filter(isKept) }));
  const made: boolean[] = [];
  for (const batch of batches(kept, store.dialect.batchSize, length)) {
    made.push(...(await store.dialect.write(store, batch)));
  }
  return made;
}

/** Tells other nodes of those tasks that are due soon, where the database can. */
export async function announce(store: Store, tasks: readonly Task[], now: number): Promise<void> {
  const earliest = new Map<string, number>();
  for (const task of tasks) {
    if (task.dueAt === null || task.dueAt > now + store.announceWithinMs) continue;
    earliest.set(queueOf(task), Math.min(task.dueAt, earliest.get(queueOf(task)) ?? Infinity));
  }
  for (const [queue, dueAt] of earliest) await store.dialect.announce?.(store, queue, dueAt);
}

/** The condition for names that start with a text, as a range of the key. */
export function startsWith(prefix: string): Sql {
  // Names are ordered by code point, and this one is the last.
  const end = prefix + '\u{10FFFF}'.repeat(300);
  return sql`t.name >= ${prefix} AND t.name <= ${end}`;
}

/** The names of the run-time tasks that will or may still run, in order. */
export async function readActiveNames(
  store: Store,
  prefix: string,
  limit?: number,
): Promise<string[]> {
  const { tables, dialect } = store;
  const { rows } = await store.connection.query(sql`
    SELECT t.name FROM ${tables.task} t ${dialect.using(tables, 'primary')}
    WHERE t.namespace = ${store.namespace} ${prefix ? sql`AND ${startsWith(prefix)}` : NOTHING}
      AND t.kind <> 'declared' AND t.ended IS NULL AND t.parent IS NULL
    ORDER BY t.name ${limit === undefined ? NOTHING : sql`LIMIT ${limit}`}`);
  return rows.map((row) => row.name as string);
}

/** The names of the rows that run ticks of an `overlap: 'allow'` task. */
export async function readChildNames(store: Store, parent: string): Promise<string[]> {
  const { tables, dialect } = store;
  const { rows } = await (store.outside ?? store).connection.query(sql`
    SELECT t.name FROM ${tables.task} t ${dialect.using(tables, 'primary')}
    WHERE t.namespace = ${store.namespace} AND ${startsWith(`${parent}@`)} AND t.parent = ${parent}`);
  return rows.map((row) => row.name as string);
}

/** Locks those rows, inside a transaction, and gives them. */
export async function lockChildren(store: Store, parent: string): Promise<Task[]> {
  const { tasks } = await readTasks(store, await readChildNames(store, parent), 'wait');
  return [...tasks.values()];
}

/** The next batch of one-offs that have failed for good, in the order of their names. */
export async function readFailedNames(
  store: Store,
  handler: string | undefined,
  after: string,
): Promise<string[]> {
  const { tables, dialect } = store;
  const { rows } = await store.connection.query(sql`
    SELECT t.name FROM ${tables.task} t ${dialect.using(tables, 'task_failing')}
    WHERE t.namespace = ${store.namespace} AND t.failures > 0 AND t.ended = 'failed'
      AND t.name > ${after} ${handler === undefined ? NOTHING : sql`AND t.handler = ${handler}`}
    ORDER BY t.name LIMIT ${dialect.batchSize}`);
  return rows.map((row) => row.name as string);
}

function lengthOf(task: Task): number {
  return ROW_CHARACTERS + (task.payload?.length ?? 0);
}
