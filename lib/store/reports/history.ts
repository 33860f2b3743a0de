import type { RunRecord } from '../../task/run-record.js';
import { inBatches } from '../batches.js';
import { namesOf, readRecord, RUN_COLUMNS } from '../columns.js';
import { LENGTH_LIMITS } from '../migrations/steps/006-long-runs.js';
import { join, raw, SELECTS_IN_A_STATEMENT, sql, type Sql, unionAll } from '../sql.js';
import type { Store } from '../store.js';
import { abortedFlag, END, keyOfLengthClass, keysOfNode, START } from './record-conditions.js';

/** A record with its id, which orders the records of the same millisecond. */
export interface StoredRecord extends RunRecord {
  readonly id: number;
}

/** Which records to read. `since` and `until` apply to the time at which a run finished. */
export interface HistoryQuery {
  readonly name?: string;
  /** No index covers this, so it is tested on each record that the rest selects. */
  readonly handler?: string;
  /** Likewise, except on MySQL and MariaDB. An index elsewhere would be one more entry for each completion. */
  readonly node?: string;
  /** A list must not be empty. */
  readonly status?: RunRecord['status'] | readonly RunRecord['status'][];
  readonly aborted?: boolean;
  /** Use this only together with `name`, because no index covers it. */
  readonly scheduledAt?: number;
  readonly since?: number;
  readonly until?: number;
  /** Only the records that overlap this span. Both ends are inclusive. */
  readonly during?: { readonly from?: number; readonly to?: number };
  /** Only records older than this record. */
  readonly after?: Pick<StoredRecord, 'finishedAt' | 'id'>;
  /** Leaves out the records that have the status, and the handler or else the name, of one of these. */
  readonly unlike?: readonly Pick<RunRecord, 'status' | 'name' | 'handler'>[];
}

/** A query that one range of one index answers. */
interface HistoryRange extends HistoryQuery {
  /** Selects one key of the index `run_long`. */
  readonly longKey?: Sql;
}

/** Reads the newest records that match. */
export async function readHistory(
  store: Store,
  query: HistoryQuery,
  limit: number,
): Promise<StoredRecord[]> {
  const selects = rangesOf(store, query).map((range) => newest(store, range, limit));
  if (selects.length === 1) return read(store, selects[0]!);
  return (await read(store, unionAll(selects))).sort(newestFirst).slice(0, limit);
}

/** Reads the newest `perTask` records of each named task, the newest first. */
export async function readRecentHistory(
  store: Store,
  names: readonly string[],
  perTask: number,
): Promise<StoredRecord[]> {
  const selects = names.map((name) => newest(store, { name }, perTask));
  const found = await inBatches(selects, SELECTS_IN_A_STATEMENT, (it) => read(store, unionAll(it)));
  return found.sort(newestFirst);
}

/**
 * Splits a query into ranges that share no record, and that each have an index in the order of `finished_at`.
 *
 * A run that overlaps a span may have ended at any time after it. The ordinary ones did so within a
 * minute. The others are looked up by the class of their length, each class as far as its runs can reach.
 */
export function rangesOf(store: Store, query: HistoryQuery): HistoryRange[] {
  const { during, since = -Infinity, until = Infinity } = query;
  const to = during?.to;
  if (to === undefined) return byStatusOrNode(store, query);

  const ends = [...LENGTH_LIMITS, Infinity].map((limit) => Math.min(until, to + limit + 1));
  const [shortEnd, ...longEnds] = ends as [number, ...number[]];
  const long = longEnds.map((end, index) => ({
    ...query,
    longKey: keyOfLengthClass(store, index + 1),
    since: Math.max(since, shortEnd),
    until: end,
  }));
  return [...byStatusOrNode(store, { ...query, until: shortEnd }), ...long];
}

function byStatusOrNode(store: Store, query: HistoryQuery): HistoryRange[] {
  if (query.name !== undefined) return [query];
  const statuses = [query.status ?? []].flat();
  if (isRare(statuses)) return statuses.map((status) => ({ ...query, status }));
  const keys = query.node === undefined ? undefined : keysOfNode(store, query.node);
  return keys?.map((longKey) => ({ ...query, longKey })) ?? [query];
}

/** The FROM and WHERE of the records that match, under the alias `r`. */
export function fromHistory(store: Store, range: HistoryRange): Sql {
  const { tables, dialect, namespace } = store;
  const { name, handler, node, status, aborted, scheduledAt, during, after } = range;
  const { longKey, unlike = [] } = range;
  // SQLite limits its scan by only one bound on each side, so the bounds are combined here.
  const since = Math.max(range.since ?? -Infinity, during?.from ?? -Infinity);
  const until = Math.min(range.until ?? Infinity, after ? after.finishedAt + 1 : Infinity);
  const statuses = [status ?? []].flat();
  // Upper bounds are exclusive, because MySQL 8 reads a one-value range forwards, whatever the order.
  const conditions = [
    sql`r.namespace = ${namespace}`,
    longKey,
    name !== undefined && sql`r.name = ${name}`,
    handler !== undefined && sql`r.handler = ${handler}`,
    node !== undefined && sql`r.node = ${node} AND r.started_at IS NOT NULL`,
    statuses.length > 0 && sql`r.status IN (${join(statuses)})`,
    isRare(statuses) && sql`r.status <> 'succeeded'`,
    scheduledAt !== undefined && sql`r.scheduled_at = ${scheduledAt}`,
    since > -Infinity && sql`r.finished_at >= ${since}`,
    until < Infinity && sql`r.finished_at < ${until}`,
    during?.from !== undefined && sql`${END} >= ${during.from}`,
    during?.to !== undefined && sql`${START} <= ${during.to}`,
    after && sql`(r.finished_at < ${after.finishedAt} OR r.id < ${after.id})`,
    ...unlike.map((record) => sql`(r.status = ${record.status} AND ${isOf(record)}) IS NOT TRUE`),
    // PostgreSQL expects few rows to meet `= 0`, and would sort all failures.
    aborted !== undefined && sql`${abortedFlag(store)} ${raw(aborted ? '= 1' : '<> 1')}`,
  ].filter(Boolean);
  let index: 'run_long' | 'run_name' | 'run_status' | 'run_time' = 'run_time';
  if (longKey !== undefined) index = 'run_long';
  else if (name !== undefined) index = 'run_name';
  else if (isRare(statuses)) index = 'run_status';
  return sql`FROM ${tables.run} r ${dialect.using(tables, index)} WHERE ${join(conditions, ' AND ')}`;
}

/** Whether the index `run_status`, which leaves out successes, has all records of these statuses. */
function isRare(statuses: readonly RunRecord['status'][]): boolean {
  return statuses.length > 0 && !statuses.includes('succeeded');
}

function isOf({ name, handler }: Pick<RunRecord, 'name' | 'handler'>): Sql {
  return handler === null
    ? sql`r.handler IS NULL AND r.name = ${name}`
    : sql`r.handler = ${handler}`;
}

function newest(store: Store, range: HistoryRange, limit: number): Sql {
  return sql`SELECT id, ${namesOf(RUN_COLUMNS)} ${fromHistory(store, range)}
    ORDER BY r.finished_at DESC, r.id DESC LIMIT ${limit}`;
}

function newestFirst(a: StoredRecord, b: StoredRecord): number {
  return b.finishedAt - a.finishedAt || b.id - a.id;
}

async function read(store: Store, statement: Sql): Promise<StoredRecord[]> {
  const { rows } = await store.connection.query(statement);
  return rows.map((row) => ({ ...readRecord(row), id: Number(row.id) }));
}
