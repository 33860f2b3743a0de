import type { Task } from '../../task/task.js';
import { type Column, TASK_COLUMNS } from '../columns.js';
import { join, NOTHING, type Sql, sql } from '../connection/sql.js';
import type { Change, DueRows, Lane, Store } from '../store.js';

/** The condition for the rows of a lane. */
export function inLane({ namespace, dialect }: Store, lane: Lane): Sql {
  const { queue, jobs, holder, only, notHeldBy, since, maxLosses } = lane;
  return sql`t.namespace = ${namespace} AND t.queue = ${queue}
    ${jobs ? sql`AND t.handler ${dialect.oneOf(jobs)}` : NOTHING}
    ${holder ? sql`AND ${isHeldBy(holder)}` : NOTHING}
    ${only ? sql`AND (t.name = ${only} OR t.parent = ${only})` : NOTHING}
    ${notHeldBy?.length ? sql`AND NOT (${join(notHeldBy.map(isHeldBy), ' OR ')})` : NOTHING}
    ${since === undefined ? NOTHING : sql`AND ${isRecent(since)}`}
    ${maxLosses === undefined ? NOTHING : sql`AND ${hasFewLosses(maxLosses)}`}`;
}

/** `next_attempt` is JSON without a user's text in it, and `recovery` follows `losses`. */
function hasFewLosses(most: number): Sql {
  const few = Array.from(
    { length: most + 1 },
    (_, losses) => sql`t.next_attempt LIKE ${`%"losses":${losses},%`}`,
  );
  return sql`(t.next_attempt IS NULL OR t.next_attempt NOT LIKE ${'%"recovery":true%'}
    OR ${join(few, ' OR ')}) IS TRUE`;
}

function isRecent(since: number): Sql {
  return sql`(t.due_at >= ${since} OR t.created_at >= ${since} OR t.requested_at >= ${since}) IS TRUE`;
}

/** The condition for function tasks that a node holds. A node's id is hexadecimal. */
export function isHeldBy(node: string): Sql {
  return sql`t.holders LIKE ${`%"${node}:%`}`;
}

/** What follows the columns in a SELECT of due rows. */
export function due(store: Store, { lane, limit, until }: DueRows): Sql {
  const { tables, dialect } = store;
  return sql`FROM ${tables.task} t ${dialect.using(tables, 'task_due')}
    WHERE ${inLane(store, lane)} AND t.due_at <= ${store.now()}
      ${until === undefined ? NOTHING : sql`AND t.due_at <= ${until}`}
    ORDER BY t.due_at LIMIT ${Math.min(limit, dialect.batchSize)}`;
}

/** The same for a claim, which locks its rows. */
export function claimable(store: Store, rows: DueRows): Sql {
  return sql`${due(store, rows)} ${store.dialect.lock('skip')}`;
}

/** The columns that at least one of the changes alters. */
export function alteredColumns(changes: readonly Change[]): Column<Task>[] {
  return TASK_COLUMNS.filter(({ source }) =>
    changes.some(({ before, after }) => after !== null && source(before) !== source(after)),
  );
}

/** The columns of new rows that their defaults do not fill. The database sets `created_at`. */
export function filledColumns(tasks: readonly Task[]): Column<Task>[] {
  return TASK_COLUMNS.filter(({ name, source }) => {
    const empty = DEFAULT_TO_ZERO.includes(name) ? 0 : null;
    return name !== 'created_at' && tasks.some((task) => source(task) !== empty);
  });
}

/** Whether a column of a relative row counts from the insert. */
export function countsFromInsert({ name }: Column<Task>): boolean {
  return name === 'tick_at' || name === 'due_at';
}

const DEFAULT_TO_ZERO = ['paused', 'abort_requested', 'fence', 'failures'];
