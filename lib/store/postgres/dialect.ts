import type { Dialect, PageQuery } from '../dialect.js';
import { nameContains } from '../shared/name-search.js';
import { onConflictUpdate, skipScanDueTimes } from '../shared/statements.js';
import { join, NOTHING, raw, sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';
import { claim, renew } from './claim.js';
import { ddl } from './ddl.js';
import { driver } from './driver.js';
import { insert } from './insert.js';
import { lockInTurn } from './lock-in-turn.js';
import { notify, PostgresListener } from './notifications.js';
import { prepared } from './prepared.js';
import { probeEach } from './rows.js';
import { write } from './write.js';

// Up to this many rows, sorting a range is faster than walking past all other names in the primary key.
const SORTED_ROWS = 50_000;

/** PostgreSQL, where a claim, a renewal and a write are one statement each, for any number of rows. */
export const postgres: Dialect = {
  family: 'postgres',
  driver,
  ddl,
  // The exact types spare the parser a search among operators and functions.
  now: raw("floor(date_part('epoch'::text, statement_timestamp()) * 1000::float8)::bigint"),
  batchSize: 2000,
  needsOrderForIndex: true,
  claimCommitsItself: true,
  positionFunction: 'strpos',
  timeParameter: (time) => sql`${time}::bigint`,
  lock: (mode) => raw(mode === 'skip' ? 'FOR UPDATE OF t SKIP LOCKED' : 'FOR UPDATE OF t'),
  // The subquery hides the number of values from the planner, as in `asRows`.
  oneOf: (values) =>
    values.length === 1 ? sql`= ${values[0]}` : sql`= ANY ((SELECT ${values}::text[])::text[])`,
  using: () => NOTHING,
  // Until ANALYZE has seen a bulk insert, the planner would compare every row with every other.
  joinByKey: (table, alias, key) =>
    sql`LEFT JOIN LATERAL (SELECT * FROM ${table} ${alias} WHERE ${key} LIMIT 1) ${alias} ON true`,
  probeEach,
  prepared,
  lockInTurn,
  upsert: onConflictUpdate,
  nameContains,
  readQueueDueTimes: skipScanDueTimes,
  pageCondition,
  claim,
  renew,
  write,
  insert,
  notify,
  createListener: (pool, store, onDue) => new PostgresListener(pool, store, onDue),
};

/**
 * The planner expects matches to be spread evenly over the names, and would walk the whole primary key
 * for a few adjacent rows. So each range gets a subquery of its own, and a small range is sorted. They
 * form one statement, so that a row which moves from one range to another is not missed.
 */
async function pageCondition({ tables, namespace }: Store, page: PageQuery): Promise<Sql> {
  const firstNames: Sql[] = [];
  for (const { condition, count, inKey = condition } of page.ranges) {
    const isSorted = count !== undefined && (await count(SORTED_ROWS)) < SORTED_ROWS;
    const rest = isSorted ? sql`${condition} ORDER BY t.name || ''` : sql`${inKey} ORDER BY t.name`;
    firstNames.push(sql`ARRAY(SELECT t.name FROM ${tables.task} t
      WHERE t.namespace = ${namespace} AND ${page.nameCondition} AND ${rest} LIMIT ${page.limit})`);
  }
  return sql`t.name = ANY (${join(firstNames, ' || ')})`;
}
