import { join, NOTHING, sql, type Sql } from './sql.js';
import type { ClaimFilter, DueRows, Store } from './store.js';

/** The condition for the rows of a lane. */
export function matchesFilter({ namespace, dialect }: Store, filter: ClaimFilter): Sql {
  const { queue, jobs, holder, only, notHeldBy, since, maxLosses } = filter;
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
export function due(store: Store, { filter, limit, until }: DueRows): Sql {
  const { tables, dialect } = store;
  return sql`FROM ${tables.task} t ${dialect.using(tables, 'task_due')}
    WHERE ${matchesFilter(store, filter)} AND t.due_at <= ${store.now()}
      ${until === undefined ? NOTHING : sql`AND t.due_at <= ${until}`}
    ORDER BY t.due_at LIMIT ${Math.min(limit, dialect.batchSize)}`;
}

/** The same for a claim, which locks its rows. */
export function claimable(store: Store, rows: DueRows): Sql {
  return sql`${due(store, rows)} ${store.dialect.lock('skip')}`;
}
