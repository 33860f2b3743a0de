import { altersPayload, type RowChange } from '../../task/row-change.js';
import type { RunRecord } from '../../task/run-record.js';
import { alteredColumns, namesOf, RUN_COLUMNS } from '../columns.js';
import { join, NOTHING, raw, sql, type Sql } from '../sql.js';
import { newToken, type Store } from '../store.js';
import { asRows, type GivenColumn } from './rows.js';

// A payload that stays is not sent back: it may be large, or may not have been read.
const PAYLOAD_COLUMNS: GivenColumn<RowChange>[] = [
  { name: 'sets_payload', type: 'bigint', value: (change) => Number(altersPayload(change)) },
  {
    name: 'payload',
    type: 'text',
    value: (change) => (altersPayload(change) ? (change.after?.payload ?? null) : null),
  },
];

/**
 * Writes a batch of changes and their history in one statement, so a completion costs one round trip.
 * A change applies only if its row still has the revision that was read, which shuts out a node that
 * has lost its claim. A locked row is skipped, so that it cannot block the batch; the price is that
 * the caller must read that row again and retry. Returns whether each change was written.
 */
export async function write(
  store: Store,
  changes: readonly RowChange[],
  ifExpired: boolean,
): Promise<boolean[]> {
  const { task } = store.tables;
  const columns = alteredColumns(changes).filter(({ name }) => name !== 'payload');
  const setsPayloads = changes.some(altersPayload);
  const given = asRows('given', changes, [
    { name: 'name', type: 'text', value: ({ before }) => before.name },
    { name: 'revision', type: 'text', value: ({ before }) => before.revision },
    { name: 'stays', type: 'bigint', value: ({ after }) => (after ? 1 : 0) },
    ...columns.map(({ name, type, value }) => ({
      name,
      type,
      value: ({ before, after }: RowChange) => value(after ?? before),
    })),
    ...(setsPayloads ? PAYLOAD_COLUMNS : []),
  ]);
  const assignments = columns.map(({ name }) =>
    // A renewal keeps the revision, so the change's lease may be stale: it can only clear the lease.
    name === 'lease_until'
      ? sql`lease_until = CASE WHEN ${given.value(name)} IS NOT NULL THEN t.lease_until END`
      : sql`${raw(name)} = ${given.value(name)}`,
  );
  if (setsPayloads) {
    assignments.push(sql`payload = CASE WHEN ${given.value('sets_payload')} = 1
      THEN ${given.value('payload')} ELSE t.payload END`);
  }
  // A part that no change needs is left out, which saves planning it.
  const deletes = changes.some(({ after }) => after === null);
  const removed = sql`removed AS (
    DELETE FROM ${task} t USING given WHERE t.ctid = given.address AND ${given.value('stays')} = 0
    RETURNING given.n
  ),`;
  const { rows } = await store.connection.query(sql`
    WITH given AS (
      SELECT given.*, found.ctid AS address FROM ${given.from}, LATERAL (
        SELECT t.ctid FROM ${task} t
        WHERE t.namespace = ${store.namespace} AND t.name = ${given.value('name')}
          AND t.revision = ${given.value('revision')}
          ${ifExpired ? sql`AND (t.lease_until <= ${store.now()}) IS TRUE` : NOTHING}
        FOR UPDATE SKIP LOCKED
      ) found
    ), updated AS (
      UPDATE ${task} t SET ${join([sql`revision = ${newToken()}`, ...assignments])}
      FROM given WHERE t.ctid = given.address AND ${given.value('stays')} = 1
      RETURNING given.n
    ), ${deletes ? removed : NOTHING} written AS (
      SELECT n FROM updated ${deletes ? sql`UNION ALL SELECT n FROM removed` : NOTHING}
    ) ${insertRecords(store, changes)}
    SELECT string_agg(n::text, ',') AS written FROM written`);
  const written = changes.map(() => false);
  for (const n of (rows[0]?.written as string | null)?.split(',') ?? [])
    written[Number(n) - 1] = true;
  return written;
}

/** The part of `write` that inserts the history records of the changes in `written`. */
function insertRecords(store: Store, changes: readonly RowChange[]): Sql {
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
  // `IS TRUE` keeps the test a hash lookup; planned as a join, it may become a nested loop.
  return sql`, recorded AS (
    INSERT INTO ${store.tables.run} (namespace, ${namesOf(RUN_COLUMNS)})
    SELECT ${store.namespace}, ${join(RUN_COLUMNS.map(({ name }) => given.value(name)))}
    FROM ${given.from} WHERE (${given.value('owner')} IN (SELECT n FROM written)) IS TRUE
  )`;
}
