import type { ClaimedTask } from '../../task/task.js';
import { batches } from '../batches.js';
import { numberOrNull, readTask, WHOLE_TASK } from '../columns.js';
import { join, NOTHING, raw, type Sql, sql } from '../sql.js';
import { due, matchesFilter } from '../claim-filter.js';
import type {
  ClaimRequest,
  DueRows,
  LeaseKey,
  ClaimFilter,
  RenewedLease,
  Store,
} from '../store.js';

/** What a node wants to know before it sleeps. */
export interface PeekRequest {
  /** Each with the time up to which its rows are of no interest, as they were just found locked. */
  readonly filters: readonly { filter: ClaimFilter; after: number }[];
  /** The handlers whose policy the node knows, and so whose lost runs it can settle. */
  readonly handlers: readonly string[];
  readonly expiryAfter: number;
  /** How far ahead to look. */
  readonly withinMs: number;
}

/** The present, and the next times that matter. */
export interface Peek {
  readonly now: number;
  /** The earliest due time of each lane. */
  readonly dueTimes: (number | null)[];
  /** When the first lease ends. */
  readonly expiry: number | null;
}

/** Reads the clock and one index entry for each lane, however many tasks wait. */
export async function peek(store: Store, request: PeekRequest): Promise<Peek> {
  const { tables, dialect } = store;
  const horizon = sql`${store.now()} + ${request.withinMs}`;
  const dueTimes = request.filters.map(
    ({ filter, after }, index) => sql`(
      SELECT t.due_at FROM ${tables.task} t ${dialect.using(tables, 'task_due')}
      WHERE ${matchesFilter(store, filter)} AND t.due_at > ${after} AND t.due_at <= ${horizon}
      ORDER BY t.due_at LIMIT 1
    ) AS ${raw(`due_${index}`)}`,
  );
  const expiry = sql`(
    SELECT t.lease_until ${leased(store, request.handlers)}
      AND t.lease_until > ${request.expiryAfter} AND t.lease_until <= ${horizon}
    ORDER BY t.lease_until LIMIT 1
  ) AS expiry`;
  const { rows } = await store.connection.query(
    sql`SELECT ${join([sql`${store.now()} AS now`, expiry, ...dueTimes])}`,
  );
  const row = rows[0] ?? {};
  return {
    now: Number(row.now),
    dueTimes: dueTimes.map((_, index) => numberOrNull(row[`due_${index}`])),
    expiry: numberOrNull(row.expiry),
  };
}

/** Claims the earliest due rows of a lane, at most `dialect.batchSize`. */
export function claimTasks(store: Store, request: ClaimRequest): Promise<ClaimedTask[]> {
  return store.dialect.claim(store, request);
}

/** The names of due rows, locked or not. */
export async function readDueNames(store: Store, request: DueRows): Promise<string[]> {
  const { rows } = await store.connection.query(sql`SELECT t.name ${due(store, request)}`);
  return rows.map((row) => row.name as string);
}

/** The rows that a claim took, for when its reply was lost. */
export async function readClaim(store: Store, token: string): Promise<ClaimedTask[]> {
  const { rows } = await store.connection.query(
    sql`SELECT ${WHOLE_TASK} ${leased(store)} AND t.claim = ${token}`,
  );
  return rows.map(readTask) as ClaimedTask[];
}

/** Extends the leases of the claims that still hold their rows, unless a row is locked. */
export async function renewLeases(
  store: Store,
  held: readonly LeaseKey[],
  leaseMs: number,
): Promise<RenewedLease[]> {
  const renewed: RenewedLease[] = [];
  for (const batch of batches(held, store.dialect.batchSize)) {
    renewed.push(...(await store.dialect.renew(store, batch, leaseMs)));
  }
  return renewed;
}

/** Rows whose lease ended after `after` and by `until`, the oldest first. */
export async function readExpired(
  store: Store,
  handlers: readonly string[],
  until: number,
  limit: number,
  after = -1,
): Promise<ClaimedTask[]> {
  const { rows } = await store.connection.query(sql`
    SELECT ${WHOLE_TASK} ${leased(store, handlers)}
      AND t.lease_until > ${after} AND t.lease_until <= ${until}
    ORDER BY t.lease_until LIMIT ${limit}`);
  return rows.map(readTask) as ClaimedTask[];
}

/** Removes the record of a run that turned out never to have begun. */
export async function deleteRecord({ connection, tables }: Store, id: number): Promise<void> {
  await connection.query(sql`DELETE FROM ${tables.run} WHERE id = ${id}`);
}

function leased({ tables, dialect, namespace }: Store, handlers?: readonly string[]): Sql {
  const known = handlers?.length ? sql`OR t.handler ${dialect.oneOf(handlers)}` : NOTHING;
  return sql`FROM ${tables.task} t ${dialect.using(tables, 'task_lease')}
    WHERE t.namespace = ${namespace} AND t.lease_until IS NOT NULL
      ${handlers ? sql`AND (t.kind <> 'stored' ${known}) IS TRUE` : NOTHING}`;
}
