import { memoizeByObject } from '../../support/memoize.js';
import type { ClaimedTask } from '../../task/task.js';
import { optionalConditions } from '../claim-filter.js';
import { readTask, WHOLE_TASK } from '../columns.js';
import { NOTHING, sql } from '../sql.js';
import type { ClaimRequest, LeaseKey, RenewedLease, Store } from '../store.js';
import type { Tables } from '../tables.js';
import { asRows } from './rows.js';
import { TokenSequence } from './token-sequence.js';

/** The sequence of a node's fencing tokens. All stores of a node share their `Tables`. */
export const tokensOf = memoizeByObject(
  ({ fence, app }: Tables): TokenSequence => new TokenSequence(fence, app, 'fence'),
);

/**
 * Claims the earliest due rows of a queue in one statement, so a claim costs one round trip and holds
 * no lock while it waits for the node. SKIP LOCKED lets nodes claim side by side; the price is that a
 * claim can come back short while due rows are locked.
 *
 * `ANY (ARRAY(…))` makes the subquery run once, and the update then finds each row by its address.
 * The fencing token is drawn once, after the rows are locked, so it exceeds their earlier tokens.
 * After a reset of the sequence it is drawn again; `GREATEST` covers a claim whose reply is lost.
 */
export async function claim(store: Store, request: ClaimRequest): Promise<ClaimedTask[]> {
  const { connection, dialect, tables, namespace } = store;
  const { filter, until, limit, token, node, leaseMs } = request;
  const tokens = tokensOf(tables);
  const floor = await tokens.floor(connection);
  const { rows } = await connection.query(sql`
    UPDATE ${tables.task} t
    SET claim = ${token}, revision = ${token}, claimed_by = ${node}, due_at = NULL,
      claimed_at = (SELECT ${store.now()}), lease_until = (SELECT ${store.now()} + ${leaseMs}),
      fence = GREATEST((SELECT ${tokens.next}), t.fence + 1, ${floor + 1})
    WHERE t.ctid = ANY (ARRAY(
      SELECT t.ctid FROM ${tables.task} t
      WHERE t.namespace = ${namespace} AND t.queue = ${filter.queue}
        ${optionalConditions(store, filter)}
        AND t.due_at <= ${store.now()}
        ${until === undefined ? NOTHING : sql`AND t.due_at <= ${until}`}
      ORDER BY t.due_at LIMIT ${Math.min(limit, dialect.batchSize)}
      FOR UPDATE OF t SKIP LOCKED
    ))
    RETURNING ${WHOLE_TASK}, ${tokens.current} AS drawn`);
  const tasks = rows.map(readTask) as ClaimedTask[];
  if (tasks.length === 0) return tasks;
  const passed = Math.max(...tasks.map(({ fence }) => fence)) - 1;
  const isValid = await tokens.confirm(connection, Number(rows[0]!.drawn), passed);
  return isValid ? tasks : drawAgain(store, tasks, token);
}

/** Gives claimed rows a new fencing token. A row that is locked keeps the one that it has. */
async function drawAgain(
  store: Store,
  tasks: ClaimedTask[],
  claim: string,
): Promise<ClaimedTask[]> {
  const { connection, dialect, tables, namespace } = store;
  const { rows } = await connection.query(sql`
    UPDATE ${tables.task} t SET fence = GREATEST((SELECT ${tokensOf(tables).next}), t.fence)
    WHERE t.ctid = ANY (ARRAY(
      SELECT t.ctid FROM ${tables.task} t
      WHERE t.namespace = ${namespace} AND t.name ${dialect.oneOf(tasks.map(({ name }) => name))}
        AND t.claim = ${claim}
      FOR UPDATE SKIP LOCKED
    ))
    RETURNING t.name, t.fence`);
  const fences = new Map(rows.map(({ name, fence }) => [name, Number(fence)]));
  return tasks.map((task) => Object.assign(task, { fence: fences.get(task.name) ?? task.fence }));
}

/** Extends leases in one statement. It skips a locked row, so that row cannot cost the others their leases. */
export async function renew(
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
