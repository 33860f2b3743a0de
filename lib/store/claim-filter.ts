import { join, NOTHING, raw, sql, type Sql } from './sql.js';
import type { ClaimFilter, Store } from './store.js';

/** The conditions of a filter other than its queue, each starting with AND. */
export function optionalConditions({ dialect, now }: Store, filter: ClaimFilter): Sql {
  const { jobs, holder, only, notHeldBy, since, maxLosses, deadline } = filter;
  return sql`${jobs ? sql`AND t.handler ${dialect.oneOf(jobs)}` : NOTHING}
    ${holder ? sql`AND ${isHeldBy(holder)}` : NOTHING}
    ${only ? sql`AND (t.name = ${only} OR t.parent = ${only})` : NOTHING}
    ${notHeldBy?.length ? sql`AND NOT (${join(notHeldBy.map(isHeldBy), ' OR ')})` : NOTHING}
    ${since === undefined ? NOTHING : sql`AND ${isRecent(since)}`}
    ${maxLosses === undefined ? NOTHING : sql`AND ${hasFewLosses(maxLosses)}`}
    ${deadline === undefined ? NOTHING : sql`AND ${now()} <= ${deadline}`}`;
}

/** Whether a filter selects every row of its queue. */
export function isWholeQueue({ queue: _, ...conditions }: ClaimFilter): boolean {
  return Object.values(conditions).every((condition) => condition === undefined);
}

/** LIKE is safe here: the JSON of an attempt holds no user input, and a comma follows `losses`. */
function hasFewLosses(most: number): Sql {
  const conditions = [raw('t.next_attempt'), raw('t.backfill')].map((attempt) => {
    const few = Array.from(
      { length: most + 1 },
      (_, losses) => sql`${attempt} LIKE ${`%"losses":${losses},%`}`,
    );
    return sql`(${attempt} IS NULL OR ${attempt} NOT LIKE ${'%"recovery":true%'}
      OR ${join(few, ' OR ')}) IS TRUE`;
  });
  return join(conditions, ' AND ');
}

function isRecent(since: number): Sql {
  return sql`(t.due_at >= ${since} OR t.created_at >= ${since} OR t.requested_at >= ${since}) IS TRUE`;
}

/** The condition for function tasks that a node holds. A node's id is hex, so it needs no escaping. */
export function isHeldBy(node: string): Sql {
  return sql`t.holders LIKE ${`%"${node}:%`}`;
}
