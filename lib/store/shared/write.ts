// Without a statement that both picks and changes rows, each step is a short transaction.
import type { RowChange } from '../../task/row-change.js';
import type { ClaimedTask, Task } from '../../task/task.js';
import { batches } from '../batches.js';
import {
  alteredColumns,
  countsFromInsert,
  filledColumns,
  namesOf,
  numberOrNull,
  readTask,
  RUN_COLUMNS,
  TASK_COLUMNS,
  WHOLE_TASK,
} from '../columns.js';
import type { Row } from '../connection.js';
import { join, raw, sql, type Sql } from '../sql.js';
import {
  type ClaimRequest,
  inTransaction,
  type LeaseKey,
  type NewTask,
  newToken,
  type RenewedLease,
  type Store,
} from '../store.js';
import { claimable } from '../claim-filter.js';

/** An upsert must name these even where it only updates. */
const REQUIRED = ['kind', 'queue', 'created_at'];

/** `Dialect.claim` */
export function claim(outer: Store, request: ClaimRequest): Promise<ClaimedTask[]> {
  return inTransaction(outer, async (store) => {
    const { connection, tables } = store;
    const { rows } = await connection.query(
      sql`SELECT ${WHOLE_TASK}, ${store.now()} AS now ${claimable(store, request)}`,
    );
    if (rows.length === 0) return [];
    // Drawn after the rows are locked, so it grows for each of them.
    const drawn = await connection.query(sql`INSERT INTO ${tables.fence} (id) VALUES (NULL)`);
    const { token, node, leaseMs } = request;
    const claimedAt = Math.max(...rows.map((row) => Number(row.now)));
    const fields = {
      claim: token,
      revision: token,
      claimedBy: node,
      dueAt: null,
      claimedAt,
      leaseUntil: claimedAt + leaseMs,
      fence: drawn.insertId,
    };
    await update(
      store,
      rows,
      sql`claim = ${token}, revision = ${token}, claimed_by = ${node}, due_at = NULL,
        claimed_at = ${claimedAt}, lease_until = ${fields.leaseUntil}, fence = ${fields.fence}`,
    );
    return rows.map((row) => Object.assign(readTask(row), fields));
  });
}

/** `Dialect.renew` */
export function renew(
  outer: Store,
  held: readonly LeaseKey[],
  leaseMs: number,
): Promise<RenewedLease[]> {
  return inTransaction(outer, async (store) => {
    const claims = new Set(held.map(({ name, claim }) => `${claim} ${name}`));
    const found = await lock(store, held, raw('t.claim, t.abort_requested'));
    const rows = found.filter((row) => claims.has(`${row.claim as string} ${row.name as string}`));
    if (rows.length > 0) await update(store, rows, sql`lease_until = ${store.now()} + ${leaseMs}`);
    return rows.map((row) => ({
      name: row.name as string,
      claim: row.claim as string,
      abortRequested: Number(row.abort_requested) === 1,
    }));
  });
}

/** `Dialect.write` */
export function write(outer: Store, changes: readonly RowChange[]): Promise<boolean[]> {
  return inTransaction(outer, async (store) => {
    const tasks = changes.map(({ before }) => before);
    const found = await lock(store, tasks, raw('t.revision, t.lease_until'));
    const rows = new Map(found.map((row) => [row.name, row]));
    const leaseOf = (task: Task): number | null => numberOrNull(rows.get(task.name)?.lease_until);
    const holds = tasks.map(({ name, revision }) => rows.get(name)?.revision === revision);
    const made = changes.filter((_, index) => holds[index]);
    await overwrite(store, made, leaseOf);
    await remove(store, made);
    await record(store, made);
    return holds;
  });
}

/** An INSERT of new rows, without what follows where a name is taken. */
export function insertion(store: Store, tasks: readonly NewTask[], revision: string): Sql {
  const columns = filledColumns(tasks.map(({ task }) => task));
  const rows = tasks.map(({ task, relative }) => {
    const values = columns.map((column) =>
      relative && countsFromInsert(column)
        ? sql`${column.value(task)} + ${store.now()}`
        : column.value(task),
    );
    return sql`(${store.namespace}, ${task.name}, ${revision}, ${store.now()}, ${join(values)})`;
  });
  return sql`
    INSERT INTO ${store.tables.task} (namespace, name, revision, created_at, ${namesOf(columns)})
    VALUES ${join(rows)}`;
}

/** Locks those of the named rows that nobody else has locked. */
export async function lock(
  store: Store,
  named: readonly { name: string }[],
  columns: Sql,
): Promise<Row[]> {
  const { tables, dialect } = store;
  const { rows } = await store.connection.query(sql`
    SELECT t.name, ${columns} FROM ${tables.task} t ${dialect.using(tables, 'primary')}
    WHERE ${hasName(store, named)} ${dialect.lock('skip')}`);
  return rows;
}

function hasName({ namespace, dialect }: Store, named: readonly { name?: unknown }[]): Sql {
  const names = named.map(({ name }) => name as string);
  return sql`t.namespace = ${namespace} AND t.name ${dialect.oneOf(names)}`;
}

async function update(store: Store, rows: readonly Row[], assignments: Sql): Promise<void> {
  const { tables, dialect } = store;
  await store.connection.query(sql`
    UPDATE ${tables.task} AS t ${dialect.using(tables, 'primary')}
    SET ${assignments} WHERE ${hasName(store, rows)}`);
}

async function overwrite(
  store: Store,
  changes: readonly RowChange[],
  leaseOf: (task: Task) => number | null,
): Promise<void> {
  const altered = alteredColumns(changes);
  const columns = TASK_COLUMNS.filter(
    (column) => altered.includes(column) || REQUIRED.includes(column.name),
  );
  const revision = newToken();
  const rows = changes.flatMap(({ after }) => {
    if (after === null) return [];
    // A renewal leaves the revision alone, so a write may end a lease but never set one.
    const task = after.leaseUntil === null ? after : { ...after, leaseUntil: leaseOf(after) };
    const values = columns.map(({ value }) => value(task));
    return sql`(${store.namespace}, ${task.name}, ${revision}, ${join(values)})`;
  });
  if (rows.length === 0) return;
  await store.connection.query(sql`
    INSERT INTO ${store.tables.task} (namespace, name, revision, ${namesOf(columns)})
    VALUES ${join(rows)}
    ${store.dialect.upsert('namespace, name', ['revision', ...altered.map(({ name }) => name)])}`);
}

async function remove(store: Store, changes: readonly RowChange[]): Promise<void> {
  const { tables, dialect } = store;
  const removed = changes.filter(({ after }) => after === null).map(({ before }) => before);
  if (removed.length === 0) return;
  // MySQL takes an index hint only in this form, and without one may scan, and wait for, other rows.
  const target = dialect.family === 'mysql' ? raw('t') : raw('');
  await store.connection.query(sql`
    DELETE ${target} FROM ${tables.task} AS t ${dialect.using(tables, 'primary')}
    WHERE ${hasName(store, removed)}`);
}

async function record(store: Store, changes: readonly RowChange[]): Promise<void> {
  const records = changes.flatMap((change) => change.records ?? []);
  for (const batch of batches(records, store.dialect.batchSize)) {
    const rows = batch.map(
      (run) => sql`(${store.namespace}, ${join(RUN_COLUMNS.map(({ value }) => value(run)))})`,
    );
    await store.connection.query(sql`
      INSERT INTO ${store.tables.run} (namespace, ${namesOf(RUN_COLUMNS)}) VALUES ${join(rows)}`);
  }
}
