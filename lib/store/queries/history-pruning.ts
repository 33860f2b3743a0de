// The statements that prune history record by record, so that some old records can stay.
import { batches, bytesOfValues, roomInStatement } from '../batches.js';
import type { Row } from '../connection.js';
import { join, NOTHING, SELECTS_IN_A_STATEMENT, sql, type Sql, unionAll } from '../sql.js';
import type { Store } from '../store.js';
import { MAINTENANCE_BATCH } from './maintenance.js';
import { fromTasks } from './select-tasks.js';

/** The room for the text of one SELECT in `readNthNewest`. */
const SELECT_BYTES = 500;

/** A position in history. The id orders the records of the same millisecond. */
export interface RecordKey {
  readonly finishedAt: number;
  readonly id: number;
}

/** The records that finished before a time, and lie between two positions if those are given. */
export interface RecordRange {
  readonly before: number;
  readonly after?: RecordKey;
  readonly through?: RecordKey;
}

/** What became of a batch of records. */
export interface PrunedBatch {
  readonly deleted: number;
  /** The records that stay, the oldest first. */
  readonly kept: readonly RecordKey[];
  /** Where the next batch starts, unless this one has reached the end of the range. */
  readonly next?: RecordKey;
}

interface OldRecord {
  readonly key: RecordKey;
  /** The name of the record's task, if that still has a row and is recurring. */
  readonly recurringTask: string | null;
}

/** Deletes a range's oldest batch of records, apart from the newest `keepLast` of each recurring task. */
export async function pruneBatch(
  store: Store,
  range: RecordRange,
  keepLast: number,
): Promise<PrunedBatch> {
  const records = await readOldest(store, range);
  const names = new Set(records.flatMap(({ recurringTask }) => recurringTask ?? []));
  const oldestToKeep = await readNthNewest(store, [...names], keepLast);
  const kept = records.flatMap(({ key, recurringTask }) => {
    if (recurringTask === null) return [];
    const oldest = oldestToKeep.get(recurringTask);
    return oldest && isOlder(key, oldest) ? [] : key;
  });
  const deleted = records.length - kept.length;
  const last = records.at(-1)?.key;
  if (deleted > 0) await deleteBetween(store, records[0]!.key, last!, kept);
  return { deleted, kept, next: records.length === MAINTENANCE_BATCH ? last : undefined };
}

/** The FROM and WHERE of a namespace's records. Further conditions follow with AND. */
export function fromRuns(
  { tables, dialect, namespace }: Store,
  index: 'run_time' | 'run_name',
): Sql {
  return sql`FROM ${tables.run} r ${dialect.using(tables, index)} WHERE namespace = ${namespace}`;
}

async function readOldest(
  store: Store,
  { before, after, through }: RecordRange,
): Promise<OldRecord[]> {
  // As a join, the lookup of the tasks could be planned as a scan of their table.
  const { rows } = await store.connection.query(sql`
    SELECT finished_at, id, (
      SELECT t.name ${fromTasks(store, 'primary')} AND t.name = oldest.name AND t.schedule IS NOT NULL
    ) AS recurring_task
    FROM (
      SELECT finished_at, id, name ${fromRuns(store, 'run_time')} AND finished_at < ${before}
      ${after ? sql`AND ${isAfter(after)}` : NOTHING}
      ${through ? sql`AND ${isUpTo(through)}` : NOTHING}
      ORDER BY finished_at, id LIMIT ${MAINTENANCE_BATCH}
    ) oldest ORDER BY finished_at, id`);
  return rows.map((row) => ({
    key: keyOf(row),
    recurringTask: row.recurring_task as string | null,
  }));
}

/** Reads the `n`th newest record of each task that has so many. */
async function readNthNewest(
  store: Store,
  names: readonly string[],
  n: number,
): Promise<Map<string, RecordKey>> {
  const select = (name: string): Sql => sql`
    SELECT name, finished_at, id ${fromRuns(store, 'run_name')} AND name = ${name}
    ORDER BY finished_at DESC, id DESC LIMIT 1 OFFSET ${n - 1}`;
  const bytesOf = (name: string): number => SELECT_BYTES + bytesOfValues([store.namespace, name]);
  const found = new Map<string, RecordKey>();
  for (const batch of batches(names, SELECTS_IN_A_STATEMENT, bytesOf, roomInStatement(store))) {
    const { rows } = await store.connection.query(unionAll(batch.map(select)));
    for (const row of rows) found.set(row.name as string, keyOf(row));
  }
  return found;
}

/** Deletes a range rather than a list of ids, because on PostgreSQL no index starts with the id. */
async function deleteBetween(
  { connection, tables, namespace }: Store,
  first: RecordKey,
  last: RecordKey,
  except: readonly RecordKey[],
): Promise<void> {
  await connection.query(sql`
    DELETE FROM ${tables.run} WHERE namespace = ${namespace}
    AND ${isAfter({ ...first, id: first.id - 1 })} AND ${isUpTo(last)}
    ${except.length > 0 ? sql`AND id NOT IN (${join(except.map(({ id }) => id))})` : NOTHING}`);
}

// MySQL and MariaDB use no index for a comparison of rows, so these two spell it out.
function isAfter({ finishedAt, id }: RecordKey): Sql {
  return sql`finished_at >= ${finishedAt} AND (finished_at > ${finishedAt} OR id > ${id})`;
}

function isUpTo({ finishedAt, id }: RecordKey): Sql {
  return sql`finished_at <= ${finishedAt} AND (finished_at < ${finishedAt} OR id <= ${id})`;
}

function isOlder(a: RecordKey, b: RecordKey): boolean {
  return (a.finishedAt - b.finishedAt || a.id - b.id) < 0;
}

function keyOf(row: Row): RecordKey {
  return { finishedAt: Number(row.finished_at), id: Number(row.id) };
}
