import type { DataSource } from 'typeorm';
import type { Connection } from '../../store/connection.js';
import { familyOf } from '../../store/drivers/dialect-of.js';
import { join, raw, type Sql, sql } from '../../store/sql.js';
import { createOnce } from '../../store/create-once.js';
import { mysql } from '../../store/mysql/dialect.js';
import { postgres } from '../../store/postgres/dialect.js';
import { sqlite } from '../../store/sqlite/dialect.js';
import { tableName, type TableOptions } from '../../store/tables.js';
import { messageOf } from '../../support/errors.js';
import type { LockClaim } from '../lock-provider.js';
import { BaseLockTable } from './lock-table.js';

const DIALECTS = { postgres, mysql, sqlite };

const SWEEP_BATCH = 500;

/**
 * `scheduler_lock`: a row for each lock that is taken, with times in epoch milliseconds. Tokens come
 * from a counter that outlives the rows. Each is drawn after its row is won: a statement that drew it
 * first could stall, and be granted the lock after one with a higher token had come and gone.
 */
export class OwnTable extends BaseLockTable {
  private readonly sequence: Sql;

  constructor(
    dataSource: DataSource,
    options: TableOptions,
    private readonly clock?: () => number,
  ) {
    super(familyOf(dataSource), tableName(dataSource, options, 'lock'), raw('PRIMARY'));
    this.sequence = tableName(dataSource, options, 'lock_fence');
  }

  createStatements(): Sql[] {
    const create = sql`CREATE TABLE IF NOT EXISTS ${this.table}`;
    const grant = raw(
      'lock_until bigint NOT NULL, locked_at bigint NOT NULL, locked_by varchar(255) NOT NULL',
    );
    switch (this.family) {
      case 'postgres':
        return [
          sql`CREATE SEQUENCE IF NOT EXISTS ${this.sequence}`,
          sql`${create} (name varchar(255) COLLATE "C" PRIMARY KEY, ${grant})`,
        ];
      case 'mysql':
        // Bytes, so that no collation or connection's character set makes two names one, or one two.
        return [
          sql`${create} (name varbinary(1020) PRIMARY KEY, ${grant},
            fencing_token bigint NOT NULL AUTO_INCREMENT, KEY (fencing_token)) ENGINE = InnoDB`,
        ];
      case 'sqlite':
        return [
          sql`${create} (name text NOT NULL UNIQUE, ${grant},
            fencing_token integer PRIMARY KEY AUTOINCREMENT)`,
        ];
    }
  }

  dropStatements(): Sql[] {
    const table = sql`DROP TABLE IF EXISTS ${this.table}`;
    if (this.family !== 'postgres') return [table];
    return [table, sql`DROP SEQUENCE IF EXISTS ${this.sequence}`];
  }

  /** Looks before it creates, since `IF NOT EXISTS` too needs the right to create. */
  async open(connection: Connection, mayCreate: boolean): Promise<this> {
    const probe = sql`SELECT name, lock_until, locked_at, locked_by FROM ${this.table} WHERE 1 = 0`;
    try {
      await connection.query(probe);
    } catch (cause) {
      if (!mayCreate) {
        const advice = 'With createTables: false, schedulerMigrations() makes the lock table';
        throw new Error(`${messageOf(cause)}. ${advice}`, { cause });
      }
      await createOnce(connection, this.family, this.createStatements());
      await connection.query(probe);
    }
    return this;
  }

  acquire(claim: LockClaim, ttl: number): Sql {
    const { table } = this;
    const [name, until, now] = [this.nameOf(claim), this.timeIn(ttl), this.timeIn(0)];
    const columns = raw('name, lock_until, locked_at, locked_by');
    const values = sql`${name}, ${until}, ${now}, ${claim.owner}`;
    const free = this.freeFor(claim, this.family === 'postgres' ? 'held.' : '');
    switch (this.family) {
      case 'postgres':
        return sql`
          INSERT INTO ${table} AS held (${columns}) VALUES (${values})
          ON CONFLICT (name) DO UPDATE SET lock_until = excluded.lock_until,
            locked_at = excluded.locked_at, locked_by = excluded.locked_by
          WHERE ${free}
          RETURNING nextval(${this.sequence.render(true).text}::regclass) AS token`;
      case 'mysql':
        // The row is given twice: the first wins or locks it, and only the second draws a token.
        return sql`
          INSERT INTO ${table} (${columns}, fencing_token) VALUES (${values}, 1), (${values}, NULL)
          ON DUPLICATE KEY UPDATE
            locked_by = IF(${free}, ${claim.owner}, locked_by),
            locked_at = IF(${free}, ${now}, locked_at),
            lock_until = IF(${free}, ${until}, lock_until),
            fencing_token = IF(${free},
              LAST_INSERT_ID(VALUES(fencing_token)), fencing_token + LAST_INSERT_ID(0))`;
      case 'sqlite':
        return sql`
          INSERT OR REPLACE INTO ${table} (${columns}, fencing_token)
          SELECT ${values}, ${this.nextSqliteToken()}
          WHERE NOT EXISTS (SELECT 1 FROM ${table} WHERE name = ${name} AND NOT ${free})
          RETURNING fencing_token AS token`;
    }
  }

  override release(claim: LockClaim, keepFor: number): Sql {
    if (keepFor > 0) return super.release(claim, keepFor);
    return sql`DELETE FROM ${this.table} WHERE ${this.heldBy(claim)}`;
  }

  /** Reads first: on MySQL a `DELETE` that scans would lock the rows of live locks too. */
  async sweep(connection: Connection): Promise<boolean> {
    const expired = sql`lock_until <= ${this.timeIn(0)}`;
    const { rows } = await connection.query(
      sql`SELECT name FROM ${this.table} WHERE ${expired} LIMIT ${raw(String(SWEEP_BATCH))}`,
    );
    if (rows.length === 0) return false;
    const names = join(rows.map((row) => row.name));
    const { affected } = await connection.query(
      sql`DELETE FROM ${this.table} WHERE name IN (${names}) AND ${expired}`,
    );
    return rows.length === SWEEP_BATCH && affected > 0;
  }

  protected timeIn(milliseconds: number): Sql {
    if (this.clock) return sql`${Math.floor(this.clock()) + milliseconds}`;
    const { now } = DIALECTS[this.family];
    return milliseconds === 0 ? now : sql`(${now} + ${milliseconds})`;
  }

  protected nameOf({ name }: LockClaim): Sql {
    return sql`${this.family === 'mysql' ? Buffer.from(name) : name}`;
  }

  /**
   * The counter's next value, and at least the time in microseconds: a rollback of the transaction that
   * took a lock puts the counter back, and the next holder's token must still be higher.
   */
  private nextSqliteToken(): Sql {
    const microseconds = Math.floor((performance.timeOrigin + performance.now()) * 1000);
    const counter = sql`
      SELECT seq FROM sqlite_sequence
      WHERE '"' || name || '"' = ${this.table.render(false).text} COLLATE NOCASE`;
    return sql`max(coalesce((${counter}), 0) + 1, CAST(${microseconds} AS integer))`;
  }
}
