import { altersPayload, type RowChange } from '../../task/row-change.js';
import type { RunRecord } from '../../task/run-record.js';
import { type Draft, type Task, UNREAD_PAYLOAD } from '../../task/task.js';
import {
  batches,
  bytesOfValues,
  nameBatches,
  roomInStatement,
  statementBatches,
} from '../batches.js';
import { TASK_COLUMNS, TASK_WITHOUT_PAYLOAD, WHOLE_TASK } from '../columns.js';
import type { Row } from '../connection.js';
import { sortByName } from '../name-order.js';
import { NOTHING, raw, sql, type Sql } from '../sql.js';
import { type NewTask, snapshotsOf, type Store } from '../store.js';
import { loadCalendars } from './calendar-versions.js';
import { startsWith } from './name-prefix.js';
import { fromTasks, HAS_FAILED, selectNames, taskOf } from './select-tasks.js';

// Estimates for batching: a row without its payload, and a recorded error with its causes.
const ROW_BYTES = 1000;
const ERROR_BYTES = 40_000;
/** The room for all that a row may ever hold beside its payload, such as its names and its last error. */
const LARGEST_ROW_BYTES = 16_384;

/** This many payloads fit in memory whatever their size, so they are read without being measured first. */
const FEW_PAYLOADS = 8;
const PAYLOAD_LENGTH = raw('t.name, LENGTH(t.payload) AS payload_length');

/** Reads the database's time. */
export async function readNow(store: Store): Promise<number> {
  const { rows } = await store.connection.query(sql`SELECT ${store.now()} AS now`);
  return Number(rows[0]?.now);
}

/** Rows by name, and the database's time, which is unknown if no row was found. */
export interface FoundTasks {
  readonly tasks: Map<string, Task>;
  now: number | undefined;
}

/**
 * Reads rows by name, without their payloads. With `lock`, inside a transaction, it locks the rows in
 * the order of their names.
 */
export async function readTasks(
  store: Store,
  names: readonly string[],
  lock?: 'wait' | 'skip',
): Promise<FoundTasks> {
  const found: FoundTasks = { tasks: new Map(), now: undefined };
  for (const batch of nameBatches(store, sortByName(names, String))) {
    for (const row of await selectNamed(store, TASK_WITHOUT_PAYLOAD, batch, lock)) {
      found.tasks.set(row.name as string, taskOf(row));
      found.now = Number(row.now);
    }
  }
  await loadCalendars(store, found.tasks.values());
  return found;
}

/** Reads one row with its payload. */
export async function readWholeTask(store: Store, name: string): Promise<Task | undefined> {
  const tasks = (await selectNamed(store, WHOLE_TASK, [name])).map(taskOf);
  await loadCalendars(store, tasks);
  return tasks[0];
}

/**
 * Locks and reads the rows that are to get the given payloads, by name. A stored payload that differs
 * comes back as `UNREAD_PAYLOAD`. They are compared a few at a time, so that memory never holds them all.
 */
export async function lockToReplace(
  store: Store,
  payloads: ReadonlyMap<string, string | null>,
): Promise<FoundTasks> {
  const found: FoundTasks = { tasks: new Map(), now: undefined };
  for (const names of nameBatches(store, sortByName([...payloads.keys()], String))) {
    const measured =
      names.length > FEW_PAYLOADS ? await selectNamed(store, PAYLOAD_LENGTH, names) : [];
    const lengths = new Map(measured.map((row) => [row.name, Number(row.payload_length)]));
    for (const batch of batches(names, names.length, (name) => lengths.get(name) ?? 0)) {
      for (const row of await selectNamed(store, WHOLE_TASK, batch, 'wait')) {
        const task: Draft = taskOf(row);
        const given = payloads.get(task.name);
        if (task.payload !== null) task.payload = task.payload === given ? given : UNREAD_PAYLOAD;
        found.tasks.set(task.name, task);
        found.now = Number(row.now);
      }
    }
  }
  await loadCalendars(store, found.tasks.values());
  return found;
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

/**
 * Throws for a payload or checkpoint that no statement can take to the server, which would answer by closing the
 * connection. Only the statement that stores a payload carries it, so an accepted task can complete.
 */
export function checkJsonFits(store: Store, json: string | null, what: string): void {
  if (json === null || store.maxStatementBytes === Infinity) return;
  const excess = bytesOfValues([json]) + LARGEST_ROW_BYTES - roomInStatement(store);
  if (excess <= 0) return;
  throw new Error(
    `${what} is ${Buffer.byteLength(json)} bytes as JSON, so its statement may take ` +
      `${store.maxStatementBytes + excess} bytes, and the server's max_allowed_packet is ${store.maxStatementBytes}`,
  );
}

/**
 * Inserts the tasks whose names are free, and returns those names. Several batches need a transaction.
 * With `locksTaken`, it also locks the rows that have the other names, all in one pass in name order.
 */
export async function insertTasks(
  store: Store,
  tasks: readonly NewTask[],
  locksTaken = false,
): Promise<Set<string>> {
  const sorted = sortByName(tasks, ({ task }) => task.name);
  const inserted = new Set<string>();
  for (const batch of statementBatches(store, sorted, ({ task }) => bytesOfInsert(store, task))) {
    for (const name of await store.dialect.insert(store, batch, locksTaken)) inserted.add(name);
  }
  return inserted;
}

/**
 * Writes each change whose row is unchanged and not locked. Returns whether each was written. With
 * `ifExpired` the row's lease must have ended too, because a renewal does not change the revision.
 */
export async function writeChanges(
  store: Store,
  changes: readonly RowChange[],
  ifExpired = false,
): Promise<boolean[]> {
  const isKept = ({ status }: RunRecord): boolean =>
    store.history === 'failures' && status !== 'succeeded';
  const kept =
    store.history === 'all'
      ? changes
      : changes.map((change) => ({ ...change, records: change.records?.filter(isKept) }));
  const written: boolean[] = [];
  // Where statements have a limit, the dialect splits each of its own by the values that it sends.
  for (const batch of batches(kept, store.dialect.batchSize, bytesOfChange)) {
    written.push(...(await store.dialect.write(store, batch, ifExpired)));
  }
  return written;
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

async function selectNamed(
  store: Store,
  columns: Sql,
  names: readonly string[],
  lock?: 'wait' | 'skip',
): Promise<Row[]> {
  const { dialect } = store;
  const { rows } = await store.connection.query(sql`
    SELECT ${columns}, ${store.now()} AS now ${fromTasks(store, 'primary')}
      AND t.name ${dialect.oneOf(names)}
    ORDER BY t.name ${lock ? dialect.lock(lock) : NOTHING}`);
  return rows;
}

/** An upper bound if the server has a limit, and otherwise a quicker estimate. */
function bytesOfInsert({ namespace, maxStatementBytes }: Store, task: Task): number {
  if (maxStatementBytes === Infinity) return ROW_BYTES + bytesOfValues([task.payload]);
  // A child's row names its namespace and its parent again, to copy the payload.
  const keys = [namespace, task.name, namespace, task.parent];
  return (
    ROW_BYTES + bytesOfValues(keys) + bytesOfValues(TASK_COLUMNS.map(({ value }) => value(task)))
  );
}

function bytesOfChange(change: RowChange): number {
  const payload = altersPayload(change) ? bytesOfValues([change.after?.payload]) : 0;
  return ROW_BYTES + payload + (change.records?.some(({ error }) => error) ? ERROR_BYTES : 0);
}
