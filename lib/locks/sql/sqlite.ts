import { switching } from '../../store/connection.js';
import { raw, sql, type Sql } from '../../store/sql.js';
import { SqliteConnection } from '../../store/sqlite/sqlite-connection.js';
import { COLUMNS, GRANT_COLUMNS, isFree, type LockDialect, upsertGrant } from './lock-dialect.js';
import { checkColumns, quoteName, utcText } from './shedlock-table.js';

/** The lock tables on SQLite. */
export const sqliteLocks: LockDialect = {
  greatest: raw('max'),
  retryableCodes: [],
  timeoutHint:
    '. SQLite has one connection, so a lock waits for an open transaction: take the lock first',

  joinTransaction(app, isInside) {
    const sqlite = SqliteConnection.of(app);
    return switching(() => (isInside() ? sqlite.joined : sqlite));
  },

  ownTable: (table) => ({
    table,
    create: [
      sql`CREATE TABLE IF NOT EXISTS ${table} (name text NOT NULL UNIQUE, ${GRANT_COLUMNS},
            fencing_token integer PRIMARY KEY AUTOINCREMENT)`,
    ],
    drop: [sql`DROP TABLE IF EXISTS ${table}`],
    acquire: (grant) => sql`
      INSERT OR REPLACE INTO ${table} (${COLUMNS}, fencing_token)
      SELECT ${grant.name}, ${grant.until}, ${grant.now}, ${grant.owner}, ${nextToken(table)}
      WHERE NOT EXISTS (SELECT 1 FROM ${table} WHERE name = ${grant.name} AND NOT ${isFree(grant)})
      RETURNING fencing_token AS token`,
  }),

  async shedLockTable(connection, location, clock) {
    const table = quoteName('"', location.schema, location.table);
    const { rows } = await connection.query(sql`
      SELECT name, type FROM pragma_table_info(${location.table}, ${location.schema ?? 'main'})`);
    return {
      table,
      maxNameLength: checkColumns(table, rows, /^(timestamp|datetime|text)/).maxNameLength,
      timeIn: (milliseconds) => plus(sql`${clock ? utcText(clock()) : 'now'}`, milliseconds),
      acquire(grant) {
        const lockedAt = sql`max(${grant.now}, ${plus(raw('held.locked_at'), 1)})`;
        const token = raw("round(unixepoch(locked_at, 'subsec') * 1000) * 1000");
        return upsertGrant(table, grant, lockedAt, token);
      },
    };
  },
};

/**
 * The counter's next value, but at least the time in microseconds. The rollback of a transaction that
 * took a lock resets the counter, and the next holder's token must still be higher.
 */
function nextToken(table: Sql): Sql {
  const microseconds = Math.floor((performance.timeOrigin + performance.now()) * 1000);
  return sql`max(coalesce((
    SELECT seq FROM sqlite_sequence
    WHERE '"' || name || '"' = ${table.render(false).text} COLLATE NOCASE
  ), 0) + 1, CAST(${microseconds} AS integer))`;
}

function plus(time: Sql, milliseconds: number): Sql {
  return sql`strftime('%Y-%m-%d %H:%M:%f', ${time}, ${`${milliseconds / 1000} seconds`})`;
}
