import type { RunRecord } from '../../task/run-record.js';
import { inBatches } from '../batches.js';
import { namesOf, readRecord, RUN_COLUMNS } from '../columns.js';
import { NOTHING, SELECTS_IN_A_STATEMENT, sql, type Sql, unionAll } from '../sql.js';
import type { Store } from '../store.js';

/** A record with its id, which orders the records of the same millisecond. */
interface StoredRecord extends RunRecord {
  readonly id: number;
}

/** Which records to read. `since` and `until` apply to the time at which a run finished. */
interface HistoryQuery {
  readonly name?: string;
  readonly status?: RunRecord['status'];
  /** Use this only together with `name`, because no index covers it. */
  readonly scheduledAt?: number;
  readonly since?: number;
  readonly until?: number;
  /** Only records older than this record. */
  readonly after?: Pick<StoredRecord, 'finishedAt' | 'id'>;
}

/** Reads the newest records that match. */
export function readHistory(
  store: Store,
  query: HistoryQuery,
  limit: number,
): Promise<StoredRecord[]> {
  return read(store, newest(store, query, limit));
}

/** Reads the newest `perTask` records of each named task, the newest first. */
export async function readRecentHistory(
  store: Store,
  names: readonly string[],
  perTask: number,
): Promise<StoredRecord[]> {
  const selects = names.map((name) => newest(store, { name }, perTask));
  const found = await inBatches(selects, SELECTS_IN_A_STATEMENT, (it) => read(store, unionAll(it)));
  return found.sort((a, b) => b.finishedAt - a.finishedAt || b.id - a.id);
}

/** The FROM and WHERE of the records that match, under the alias `r`. */
export function fromHistory({ tables, dialect, namespace }: Store, query: HistoryQuery): Sql {
  const { name, status, scheduledAt, since, until, after } = query;
  const isRare = status !== undefined && status !== 'succeeded';
  const index = name !== undefined ? 'run_name' : isRare ? 'run_status' : 'run_time';
  // Upper bounds are exclusive, because MySQL 8 reads a one-value range forwards, whatever the order.
  return sql`FROM ${tables.run} r ${dialect.using(tables, index)} WHERE r.namespace = ${namespace}
    ${name === undefined ? NOTHING : sql`AND r.name = ${name}`}
    ${status === undefined ? NOTHING : sql`AND r.status = ${status}`}
    ${isRare ? sql`AND r.status <> 'succeeded'` : NOTHING}
    ${scheduledAt === undefined ? NOTHING : sql`AND r.scheduled_at = ${scheduledAt}`}
    ${since === undefined ? NOTHING : sql`AND r.finished_at >= ${since}`}
    ${until === undefined ? NOTHING : sql`AND r.finished_at < ${until}`}
    ${after ? sql`AND r.finished_at < ${after.finishedAt + 1}` : NOTHING}
    ${after ? sql`AND (r.finished_at < ${after.finishedAt} OR r.id < ${after.id})` : NOTHING}`;
}

function newest(store: Store, query: HistoryQuery, limit: number): Sql {
  return sql`SELECT id, ${namesOf(RUN_COLUMNS)} ${fromHistory(store, query)}
    ORDER BY r.finished_at DESC, r.id DESC LIMIT ${limit}`;
}

async function read(store: Store, statement: Sql): Promise<StoredRecord[]> {
  const { rows } = await store.connection.query(statement);
  return rows.map((row) => ({ ...readRecord(row), id: Number(row.id) }));
}
