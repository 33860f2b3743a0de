import { type Connection, queryColumn } from '../../store/connection.js';
import { raw, sql, type Sql } from '../../store/sql.js';
import { show } from '../../support/show.js';
import {
  COLUMNS,
  type Grant,
  GRANT_COLUMNS,
  isFree,
  type LockDialect,
  type TableSql,
} from './lock-dialect.js';
import {
  checkColumns,
  quoteName,
  refuseTable,
  type ShedLockLocation,
  utcText,
} from './shedlock-table.js';

const MICROSECONDS = raw("TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))");

/**
 * The counter's next value, or the time if that is higher, since a restore can start the counter of an
 * empty table again. Storing the token advances the counter too, so nodes of older releases draw above it.
 * The time is moved past the two values that the statement has reserved: MySQL refuses to store the second.
 */
const NEXT_TOKEN = sql`IF(VALUES(fencing_token) >= ${MICROSECONDS}, VALUES(fencing_token),
  ${MICROSECONDS} + 2 * @@auto_increment_increment)`;

/**
 * The lock tables on MySQL and MariaDB. There is no RETURNING, so a token is passed to LAST_INSERT_ID,
 * whose last value comes with the reply. Each assignment of an upsert sees the ones before it, so
 * `locked_by` is assigned first, which keeps `isFree` true for the rest.
 */
export const mysqlLocks: LockDialect = {
  greatest: raw('GREATEST'),
  // A deadlock, and a conflict on a server whose default is above READ COMMITTED.
  retryableCodes: ['ER_LOCK_DEADLOCK', 'ER_CHECKREAD'],

  ownTable: (table) => ({
    table,
    indexHint: raw('FORCE INDEX (PRIMARY)'),
    // Names are bytes, so that no collation or character set can merge two names or split one.
    encodeName: (name) => sql`${Buffer.from(name)}`,
    create: [
      sql`CREATE TABLE IF NOT EXISTS ${table} (name varbinary(1020) PRIMARY KEY, ${GRANT_COLUMNS},
            fencing_token bigint NOT NULL AUTO_INCREMENT, KEY (fencing_token)) ENGINE = InnoDB`,
    ],
    drop: [sql`DROP TABLE IF EXISTS ${table}`],
    acquire(grant) {
      const { name, owner, until, now } = grant;
      const values = sql`${name}, ${until}, ${now}, ${owner}`;
      const free = isFree(grant);
      // The row is listed twice: the first wins or locks it, and only the second draws a token.
      return sql`
        INSERT INTO ${table} (${COLUMNS}, fencing_token) VALUES (${values}, 1), (${values}, NULL)
        ON DUPLICATE KEY UPDATE
          locked_by = IF(${free}, ${owner}, locked_by),
          locked_at = IF(${free}, ${now}, locked_at),
          lock_until = IF(${free}, ${until}, lock_until),
          fencing_token = IF(${free}, LAST_INSERT_ID(${NEXT_TOKEN}), fencing_token + LAST_INSERT_ID(0))`;
    },
  }),

  async shedLockTable(connection, location, clock) {
    const { zone, ...shape } = await inspect(connection, location);
    return {
      ...shape,
      // The name is sent as bytes, which the connection's character set leaves alone.
      encodeName: (name) => sql`_utf8mb4 ${Buffer.from(name)}`,
      timeIn(milliseconds) {
        const now = clock ? sql`CAST(${utcText(clock())} AS DATETIME(3))` : raw('UTC_TIMESTAMP(3)');
        const time = plus(now, milliseconds);
        return zone ? sql`CONVERT_TZ(${time}, ${zone}, @@session.time_zone)` : time;
      },
      acquire: (grant) => acquireShedLock(shape.table, grant, zone),
    };
  },
};

function acquireShedLock(table: Sql, grant: Grant, zone?: string): Sql {
  const { name, owner, until, now } = grant;
  const microseconds = (time: Sql): Sql => sql`TIMESTAMPDIFF(MICROSECOND, '1970-01-01',
    ${zone ? sql`CONVERT_TZ(${time}, @@session.time_zone, ${zone})` : time})`;
  // Evaluates to `time`, and puts `token` into the reply on the way.
  const withToken = (time: Sql, token = microseconds(time)): Sql =>
    sql`TIMESTAMPADD(SECOND, 0 * LAST_INSERT_ID(${token}), ${time})`;
  const free = isFree(grant);
  const before = raw('locked_at');
  const after = sql`GREATEST(${now}, ${plus(before, 1)})`;
  return sql`
    INSERT INTO ${table} (${COLUMNS}) VALUES (${name}, ${until}, ${withToken(now)}, ${owner})
    ON DUPLICATE KEY UPDATE
      locked_by = IF(${free}, ${owner}, locked_by),
      locked_at = IF(${free}, ${withToken(after)}, ${withToken(before, raw('0'))}),
      lock_until = IF(${free}, ${until}, lock_until)`;
}

/** Checks a ShedLock table. `zone` is the session zone that the Java service's times pass through. */
async function inspect(
  connection: Connection,
  location: ShedLockLocation,
): Promise<Pick<TableSql, 'table' | 'indexHint' | 'maxNameLength'> & { zone?: string }> {
  const table = quoteName('`', location.schema, location.table);
  const isTable = sql`table_schema = ${location.schema ?? raw('DATABASE()')}
    AND table_name = ${location.table}`;
  const { rows } = await connection.query(sql`
    SELECT column_name AS name, column_type AS type FROM information_schema.columns WHERE ${isTable}`);
  const { maxNameLength, timeType } = checkColumns(table, rows, /^(timestamp|datetime)\([3-6]\)/);

  // Without a unique index on `name`, the upsert would insert a second row and admit two holders.
  const uniqueOnName = sql`
    SELECT index_name AS name FROM information_schema.statistics WHERE ${isTable} AND non_unique = 0
    GROUP BY index_name HAVING COUNT(*) = 1 AND LOWER(MAX(column_name)) = 'name'`;
  const [index] = await queryColumn(connection, uniqueOnName);
  if (index === undefined) refuseTable(table, 'needs name as its primary key');

  // The server converts TIMESTAMP values by the session's zone, but not DATETIME values.
  const zone = timeType.startsWith('timestamp') ? location.sessionTimeZone : undefined;
  if (zone !== undefined) {
    const known = await connection.query(sql`
      SELECT 1 FROM DUAL WHERE CONVERT_TZ(UTC_TIMESTAMP(), ${zone}, '+00:00') IS NOT NULL`);
    if (known.rows.length === 0) {
      throw new Error(`the server does not know shedLock.sessionTimeZone ${show(zone)}`);
    }
  }
  const indexHint = sql`FORCE INDEX (${quoteName('`', index)})`;
  return { table, indexHint, maxNameLength, zone };
}

function plus(time: Sql, milliseconds: number): Sql {
  return sql`TIMESTAMPADD(MICROSECOND, ${milliseconds * 1000}, ${time})`;
}
