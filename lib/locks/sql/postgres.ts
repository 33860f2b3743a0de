import { raw, sql, type Sql } from '../../store/sql.js';
import { GRANT_COLUMNS, type LockDialect, upsertGrant } from './lock-dialect.js';
import { checkColumns, quoteName, utcText } from './shedlock-table.js';

/** The lock tables on PostgreSQL. */
export const postgresLocks: LockDialect = {
  greatest: raw('GREATEST'),
  // A deadlock, and a conflict on a server whose default is above READ COMMITTED.
  retryableCodes: ['40P01', '40001'],
  foldName: (name) => name.toLowerCase(),

  ownTable: (table, sequence) => ({
    table,
    sequence,
    create: [
      sql`CREATE SEQUENCE IF NOT EXISTS ${sequence}`,
      sql`CREATE TABLE IF NOT EXISTS ${table} (name varchar(255) COLLATE "C" PRIMARY KEY, ${GRANT_COLUMNS})`,
    ],
    drop: [sql`DROP TABLE IF EXISTS ${table}`, sql`DROP SEQUENCE IF EXISTS ${sequence}`],
    acquire(grant) {
      const token = sql`nextval(${sequence.render(true).text}::regclass)`;
      return upsertGrant(table, grant, raw('excluded.locked_at'), token);
    },
  }),

  async shedLockTable(connection, location, clock) {
    const table = quoteName('"', location.schema, location.table);
    const { rows } = await connection.query(sql`
      SELECT attname AS name, format_type(atttypid, atttypmod) AS type
      FROM pg_attribute WHERE attrelid = to_regclass(${table.render(true).text}) AND attnum > 0`);
    const timeTypes = /^timestamp(\([3-6]\))? without time zone$/;
    const { maxNameLength } = checkColumns(table, rows, timeTypes);
    const now = (): Sql =>
      clock ? sql`${utcText(clock())}::timestamp` : raw("timezone('utc', statement_timestamp())");
    return {
      table,
      maxNameLength,
      timeIn: (milliseconds) => plus(now(), milliseconds),
      acquire(grant) {
        const lockedAt = sql`GREATEST(${grant.now}, ${plus(raw('held.locked_at'), 1)})`;
        const token = raw('round(extract(epoch FROM locked_at) * 1000000)::bigint');
        return upsertGrant(table, grant, lockedAt, token);
      },
    };
  },
};

function plus(time: Sql, milliseconds: number): Sql {
  return sql`(${time} + ${milliseconds} * interval '1 millisecond')`;
}
