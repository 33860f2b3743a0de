import { createHash } from 'node:crypto';
import type { RowChange } from '../../task/row-change.js';
import type { RunRecord } from '../../task/run-record.js';
import type { ClaimedTask } from '../../task/task.js';
import {
  alteredColumns,
  countsFromInsert,
  filledColumns,
  namesOf,
  readTask,
  RUN_COLUMNS,
  WHOLE_TASK,
} from '../columns.js';
import { join, NOTHING, raw, sql, type Sql } from '../sql.js';
import {
  type ClaimRequest,
  type Dialect,
  type LeaseKey,
  type NewTask,
  newToken,
  type RenewedLease,
  type Store,
} from '../store.js';
import { asRows } from './rows.js';
import { claimable } from '../claim-filter.js';
import { onConflictUpdate, queuesBySkipping } from '../shared/statements.js';

/** PostgreSQL: each step of a run is one statement, however many rows it takes. */
export const postgres: Dialect = {
  family: 'postgres',
  // With exact types, parsing need not search among operators and functions.
  now: raw("floor(date_part('epoch'::text, statement_timestamp()) * 1000::float8)::bigint"),
  batchSize: 2000,
  lock: (mode) => raw(mode === 'skip' ? 'FOR UPDATE OF t SKIP LOCKED' : 'FOR UPDATE OF t'),
  // The subquery hides how many there are, as in `asRows`.
  oneOf: (values) =>
    values.length === 1 ? sql`= ${values[0]}` : sql`= ANY ((SELECT ${values}::text[])::text[])`,
  using: () => NOTHING,
  upsert: onConflictUpdate,
  queues: queuesBySkipping,
  claim,
  renew,
  write,
  insert,
  async announce(store, queue, dueAt) {
    await store.connection.query(
      sql`SELECT pg_notify(${channelOf(store)}, ${`${dueAt} ${queue}`})`,
    );
  },
};

const channels = new WeakMap<Store['tables'], string>();

/** Where due tasks are announced, as `<due time> <queue>`. */
export function channelOf({ tables, namespace }: Store): string {
  let channel = channels.get(tables);
  if (channel === undefined) {
    const place = `${tables.task.render(true).text} ${namespace}`;
    channel = `scheduler_${createHash('sha256').update(place).digest('hex').slice(0, 32)}`;
    channels.set(tables, channel);
  }
  return channel;
}

async function claim(store: Store, request: ClaimRequest): Promise<ClaimedTask[]> {
  const { task, fence } = store.tables;
  const { token, node, leaseMs } = request;
  // The fence is drawn once, and only after the rows are locked, so it grows for each of them.
  const { rows } = await store.connection.query(sql`
    UPDATE ${task} t
    SET claim = ${token}, revision = ${token}, claimed_by = ${node}, due_at = NULL,
      claimed_at = (SELECT ${store.now()}), lease_until = (SELECT ${store.now()} + ${leaseMs}),
      fence = (SELECT nextval(${fence.render(true).text}))
    WHERE t.ctid = ANY (ARRAY(SELECT t.ctid ${claimable(store, request)}))
    RETURNING ${WHOLE_TASK}`);
  return rows.map(readTask) as ClaimedTask[];
}

async function renew(
  store: Store,
  held: readonly LeaseKey[],
  leaseMs: number,
): Promise<RenewedLease[]> {
  const { task } = store.tables;
  const given = asRows('given', held, [
    { name: 'name', type: 'text', value: ({ name }) => name },
    { name: 'claim', type: 'text', value: ({ claim }) => claim },
  ]);
  const { rows } = await store.connection.query(sql`
    UPDATE ${task} t SET lease_until = ${store.now()} + ${leaseMs}
    WHERE t.ctid = ANY (ARRAY(
      SELECT found.ctid FROM ${given.from}, LATERAL (
        SELECT t.ctid FROM ${task} t
        WHERE t.namespace = ${store.namespace} AND t.name = ${given.value('name')}
          AND t.claim = ${given.value('claim')}
        FOR UPDATE SKIP LOCKED
      ) found
    ))
    RETURNING t.name, t.claim, t.abort_requested = 1 AS "abortRequested"`);
  return rows as unknown as RenewedLease[];
}

async function write(store: Store, changes: readonly RowChange[]): Promise<boolean[]> {
  const { task } = store.tables;
  const columns = alteredColumns(changes);
  const given = asRows('given', changes, [
    { name: 'name', type: 'text', value: ({ before }) => before.name },
    { name: 'revision', type: 'text', value: ({ before }) => before.revision },
    { name: 'stays', type: 'bigint', value: ({ after }) => (after ? 1 : 0) },
    ...columns.map(({ name, type, value }) => ({
      name,
      type,
      value: ({ before, after }: RowChange) => value(after ?? before),
    })),
  ]);
  const assignments = columns.map(({ name }) =>
    // A renewal leaves the revision alone, so a write may end a lease but never set one.
    name === 'lease_until'
      ? sql`lease_until = CASE WHEN ${given.value(name)} IS NOT NULL THEN t.lease_until END`
      : sql`${raw(name)} = ${given.value(name)}`,
  );
  const removal = changes.some(({ after }) => after === null)
    ? sql`UNION ALL SELECT n FROM removed`
    : undefined;
  const { rows } = await store.connection.query(sql`
    WITH given AS (
      SELECT given.*, found.ctid AS place FROM ${given.from}, LATERAL (
        SELECT t.ctid FROM ${task} t
        WHERE t.namespace = ${store.namespace} AND t.name = ${given.value('name')}
          AND t.revision = ${given.value('revision')}
        FOR UPDATE SKIP LOCKED
      ) found
    ), updated AS (
      UPDATE ${task} t SET ${join([sql`revision = ${newToken()}`, ...assignments])}
      FROM given WHERE t.ctid = given.place AND ${given.value('stays')} = 1
      RETURNING given.n
    ), ${
      removal
        ? sql`removed AS (
            DELETE FROM ${task} t USING given
            WHERE t.ctid = given.place AND ${given.value('stays')} = 0
            RETURNING given.n
          ),`
        : NOTHING
    } made AS (SELECT n FROM updated ${removal ?? NOTHING})
    ${recordsOfMade(store, changes)}
    SELECT string_agg(n::text, ',') AS made FROM made`);
  const made = changes.map(() => false);
  for (const n of (rows[0]?.made as string | null)?.split(',') ?? []) made[Number(n) - 1] = true;
  return made;
}

function recordsOfMade(store: Store, changes: readonly RowChange[]): Sql {
  const records: RunRecord[] = [];
  const owners: number[] = [];
  changes.forEach((change, index) => {
    for (const record of change.records ?? []) {
      records.push(record);
      owners.push(index + 1);
    }
  });
  if (records.length === 0) return NOTHING;
  const given = asRows('record', records, [
    { name: 'owner', type: 'bigint', value: (_record, index) => owners[index] ?? null },
    ...RUN_COLUMNS,
  ]);
  // `IS TRUE` keeps the test a hash lookup; as a join it may become a loop within a loop.
  return sql`, recorded AS (
    INSERT INTO ${store.tables.run} (namespace, ${namesOf(RUN_COLUMNS)})
    SELECT ${store.namespace}, ${join(RUN_COLUMNS.map(({ name }) => given.value(name)))}
    FROM ${given.from} WHERE (${given.value('owner')} IN (SELECT n FROM made)) IS TRUE
  )`;
}

async function insert(store: Store, tasks: readonly NewTask[]): Promise<string[]> {
  const columns = filledColumns(tasks.map(({ task }) => task));
  const given = asRows('given', tasks, [
    { name: 'name', type: 'text', value: ({ task }) => task.name },
    { name: 'relative', type: 'bigint', value: ({ relative }) => (relative ? 1 : 0) },
    ...columns.map(({ name, type, value }) => ({
      name,
      type,
      value: ({ task }: NewTask) => value(task),
    })),
  ]);
  const values = columns.map((column) =>
    countsFromInsert(column)
      ? sql`${given.value(column.name)} + ${given.value('relative')} * clock.now`
      : given.value(column.name),
  );
  const { rows } = await store.connection.query(sql`
    INSERT INTO ${store.tables.task} (namespace, name, revision, created_at, ${namesOf(columns)})
    SELECT ${store.namespace}, ${given.value('name')}, ${newToken()}, clock.now, ${join(values)}
    FROM ${given.from}, (SELECT ${store.now()} AS now OFFSET 0) clock
    ON CONFLICT DO NOTHING
    RETURNING name, CASE WHEN due_at <= created_at + ${store.announceWithinMs}
      THEN pg_notify(${channelOf(store)}, GREATEST(due_at, created_at) || ' ' || queue) END`);
  return rows.map((row) => row.name as string);
}
