import type { DataSource } from 'typeorm';
import type { Connection } from '../../store/connection.js';
import { dialectOf } from '../../store/drivers/dialect-of.js';
import { TokenSequence } from '../../store/postgres/token-sequence.js';
import { join, raw, sql, type Sql } from '../../store/sql.js';
import { type TableOptions, tablesOf } from '../../store/tables.js';
import { explainCreation, READ_WRITE, type TableGrant } from '../../store/trial/grants.js';
import { messageOf } from '../../support/errors.js';
import type { LockClaim } from '../lock-provider.js';
import { LOCK_DIALECTS } from './dialects.js';
import { COLUMNS, type OwnTableSql, type TableSql } from './lock-dialect.js';
import { LockTable } from './lock-table.js';

const SWEEP_BATCH = 500;

/**
 * `scheduler_lock`, which has a row for each held lock. Fencing tokens come from a counter that outlives
 * the rows. A token is drawn after the row is won: a statement that drew it first could stall, and get
 * the lock after a holder with a higher token had come and gone.
 */
export class OwnTable extends LockTable {
  declare readonly syntax: OwnTableSql & TableSql;
  /** Guards the counter against a reset, if it is a sequence. */
  readonly tokens?: TokenSequence;
  readonly grants: readonly TableGrant[];

  constructor(dataSource: DataSource, options: TableOptions, clock?: () => number) {
    const dialect = dialectOf(dataSource);
    const { named, app } = tablesOf(dataSource, dialect.ddl, options);
    const timeIn = (milliseconds: number): Sql => {
      if (clock) return sql`${Math.floor(clock()) + milliseconds}`;
      return milliseconds === 0 ? dialect.now : sql`(${dialect.now} + ${milliseconds})`;
    };
    const syntax = LOCK_DIALECTS[dialect.family].ownTable(named('lock'), named('lock_fence'));
    super(dialect, { ...syntax, timeIn });
    const { table, sequence } = syntax;
    this.tokens = sequence && new TokenSequence(sequence, app, 'lock_fence');
    this.grants = [
      { on: table, rights: READ_WRITE },
      ...(sequence ? [{ on: sequence, rights: ['USAGE'] } as const] : []),
    ];
  }

  /** Probes the table before creating it, because even `IF NOT EXISTS` needs the right to create. */
  async prepare(connection: Connection, mayCreate: boolean): Promise<void> {
    const { ddl } = this.dialect;
    const probe = sql`SELECT ${COLUMNS} FROM ${this.syntax.table} WHERE 1 = 0`;
    try {
      await connection.query(probe);
    } catch (cause) {
      if (!ddl.isMissingTable(cause)) throw cause;
      if (!mayCreate) {
        const advice = 'With createTables: false, schedulerMigrations() makes the lock table';
        throw new Error(`${messageOf(cause)}. ${advice}`, { cause });
      }
      await ddl.createOnce(connection, this.syntax.create).catch(explainCreation);
      await connection.query(probe);
    }
  }

  override release(claim: LockClaim, keepFor: number): Sql {
    if (keepFor > 0) return super.release(claim, keepFor);
    return sql`DELETE FROM ${this.syntax.table} WHERE ${this.heldBy(claim)}`;
  }

  /** Deletes a batch of expired rows, and returns whether there may be more. */
  async sweep(connection: Connection): Promise<boolean> {
    const expired = sql`lock_until <= ${this.syntax.timeIn(0)}`;
    // The names are read first, because on MySQL a DELETE that scans would lock live locks' rows too.
    const { rows } = await connection.query(
      sql`SELECT name FROM ${this.syntax.table} WHERE ${expired} LIMIT ${raw(String(SWEEP_BATCH))}`,
    );
    if (rows.length === 0) return false;
    const names = join(rows.map((row) => row.name));
    const { affected } = await connection.query(
      sql`DELETE FROM ${this.syntax.table} WHERE name IN (${names}) AND ${expired}`,
    );
    return rows.length === SWEEP_BATCH && affected > 0;
  }
}
