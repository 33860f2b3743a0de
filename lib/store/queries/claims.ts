import type { ClaimedTask } from '../../task/task.js';
import { inBatches } from '../batches.js';
import { optionalConditions } from '../claim-filter.js';
import { numberOrNull, TASK_WITHOUT_PAYLOAD, WHOLE_TASK } from '../columns.js';
import { join, NOTHING, raw, sql, type Sql } from '../sql.js';
import type { ClaimFilter, DueRows, LeaseKey, RenewedLease, Store } from '../store.js';
import { fromTasks, IS_CLAIMED, queryTasks, selectNames } from './select-tasks.js';

/** What the poller asks before it sleeps. */
interface PeekRequest {
  /** Rows that are due by a filter's `after` are ignored, because they were just found locked. */
  readonly filters: readonly { filter: ClaimFilter; after: number }[];
  /** The handlers whose policy the node knows, and whose lost runs it can therefore reap. */
  readonly handlers: readonly string[];
  /** Leases that end by this time are ignored. */
  readonly expiryAfter: number;
  /** How far ahead to look. */
  readonly withinMs: number;
}

/** The current time, and the next times at which the poller has work. */
interface Peek {
  readonly now: number;
  /** The earliest due time for each filter. */
  readonly dueTimes: (number | null)[];
  /** When the first lease ends. */
  readonly expiry: number | null;
}

/** Reads the clock and one index entry for each filter, however many tasks wait. */
export async function peek(store: Store, request: PeekRequest): Promise<Peek> {
  const horizon = sql`${store.now()} + ${request.withinMs}`;
  const dueTimes = request.filters.map(
    ({ filter, after }, index) => sql`(
      SELECT t.due_at ${fromTasks(store, 'task_due')} AND t.queue = ${filter.queue}
        ${optionalConditions(store, filter)} AND t.due_at > ${after} AND t.due_at <= ${horizon}
      ORDER BY t.due_at LIMIT 1
    ) AS ${raw(`due_${index}`)}`,
  );
  const expiry = sql`(
    SELECT t.lease_until ${fromLeased(store, request.handlers)}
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

/** Reads the names that a claim would take, and includes the rows that it would skip as locked. */
export function readDueNames(store: Store, { filter, until, limit }: DueRows): Promise<string[]> {
  const rest = sql`t.queue = ${filter.queue}
    ${optionalConditions(store, filter)} AND t.due_at <= ${store.now()}
    ${until === undefined ? NOTHING : sql`AND t.due_at <= ${until}`}
    ORDER BY t.due_at LIMIT ${Math.min(limit, store.dialect.batchSize)}`;
  return selectNames(store, 'task_due', rest);
}

/** Reads the rows that a claim took, when the reply to the claim was lost. */
export function readClaim(store: Store, token: string): Promise<ClaimedTask[]> {
  return queryTasks(store, sql`SELECT ${WHOLE_TASK} ${fromLeased(store)} AND t.claim = ${token}`);
}

/** Extends the leases of the claims that still hold their rows, unless a row is locked. */
export function renewLeases(
  store: Store,
  held: readonly LeaseKey[],
  leaseMs: number,
): Promise<RenewedLease[]> {
  const { dialect } = store;
  return inBatches(held, dialect.batchSize, (batch) => dialect.renew(store, batch, leaseMs));
}

/** Reads the rows whose lease ended after `after` and by `until`, the oldest first. */
export function readExpired(
  store: Store,
  handlers: readonly string[],
  until: number,
  limit: number,
  after = -1,
): Promise<ClaimedTask[]> {
  const select = sql`
    SELECT ${TASK_WITHOUT_PAYLOAD} ${fromLeased(store, handlers)}
      AND t.lease_until > ${after} AND t.lease_until <= ${until}
    ORDER BY t.lease_until LIMIT ${limit}`;
  return queryTasks(store, select);
}

/** Removes the record of a run that turned out never to have begun. */
export async function deleteRecord({ connection, tables }: Store, id: number): Promise<void> {
  await connection.query(sql`DELETE FROM ${tables.run} WHERE id = ${id}`);
}

/** The FROM and WHERE of claimed rows. With `handlers`, stored tasks of other handlers are left out. */
function fromLeased(store: Store, handlers?: readonly string[]): Sql {
  const known = handlers?.length ? sql`OR t.handler ${store.dialect.oneOf(handlers)}` : NOTHING;
  return sql`${fromTasks(store, 'task_lease')} AND ${IS_CLAIMED}
    ${handlers ? sql`AND (t.kind <> 'stored' ${known}) IS TRUE` : NOTHING}`;
}
