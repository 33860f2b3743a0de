import type { DataSource } from 'typeorm';
import { type Connection, errorCode, type QueryResult } from '../../store/connection.js';
import type { Dialect } from '../../store/dialect.js';
import type { OwnConnection } from '../../store/driver.js';
import { dialectOf } from '../../store/drivers/dialect-of.js';
import { TableKeeper } from '../../store/migrations/table-keeper.js';
import type { Sql } from '../../store/sql.js';
import { type TableOptions, tablesOf } from '../../store/tables.js';
import { type TableGrant, withAdvice } from '../../store/trial/grants.js';
import { checkAccess } from '../../store/trial/trial.js';
import { Routine } from '../../support/routine.js';
import type { LockClaim, LockExtension, LockProvider } from '../lock-provider.js';
import { LOCK_DIALECTS } from './dialects.js';
import { LockTable } from './lock-table.js';
import { OwnTable } from './own-table.js';
import type { ShedLockLocation } from './shedlock-table.js';

/** The module's settings that apply to the lock table. */
export interface LockTableOptions extends TableOptions {
  readonly createTables?: boolean;
  /** The test kit's clock, in epoch milliseconds, in place of the database's. */
  readonly clock?: () => number;
}

interface TypeOrmLockOptions extends LockTableOptions {
  /** The ShedLock table to use in place of the scheduler's own table. */
  readonly shedLock?: ShedLockLocation;
  /** How long a statement may take, in milliseconds. */
  readonly timeout: number;
  /** How often the rows of expired locks are deleted, in milliseconds. */
  readonly sweepInterval: number;
}

/** A lock table that is ready for use. */
interface OpenTable {
  readonly table: LockTable;
  /** The connection for the table's statements. */
  readonly connection: Connection;
  readonly grants: readonly TableGrant[];
}

const POOL_SIZE = 4;
const BATCH_ROUNDS = 2;
const ATTEMPTS = 10;

/** Keeps locks in a table, on connections that the app's transactions cannot reach. */
export class TypeOrmLockProvider implements LockProvider {
  readonly concurrency = POOL_SIZE;
  private readonly dialect: Dialect;
  private sweeper?: Routine;
  private opened?: OpenTable & { readonly own: OwnConnection };

  constructor(
    private readonly dataSource: DataSource,
    private readonly options: TypeOrmLockOptions,
    /** A connection to use in place of a private pool. */
    private readonly borrowed?: Connection,
  ) {
    this.dialect = dialectOf(dataSource);
  }

  get maxNameLength(): number | undefined {
    return this.opened?.table.syntax.maxNameLength;
  }

  async open(): Promise<void> {
    const own = this.borrowed
      ? { connection: this.borrowed, close: async (): Promise<void> => {} }
      : await this.dialect.driver.openOwn(this.dataSource, POOL_SIZE, this.options.timeout);
    try {
      this.opened = { own, ...(await this.openTable(own.connection)) };
    } catch (error) {
      await own.close();
      throw error;
    }
    const { table } = this.opened;
    if (table instanceof OwnTable && !this.borrowed) this.startSweeper(table, own.connection);
  }

  async close(): Promise<void> {
    const { opened } = this;
    this.opened = undefined;
    void this.sweeper?.stop();
    await opened?.own.close();
  }

  async acquire(claim: LockClaim, ttl: number): Promise<number | null> {
    const { table, own } = this.state;
    const tokens = table instanceof OwnTable ? table.tokens : undefined;
    const floor = (await tokens?.floor(own.connection)) ?? 0;
    const token = await this.take(claim, ttl);
    if (token === null || !tokens) return token;
    // A lock is free for its own holder, so taking it again only draws another token.
    return (await tokens.confirm(own.connection, token, floor)) ? token : this.take(claim, ttl);
  }

  async extend(claim: LockClaim, ttl: number): Promise<boolean> {
    return (await this.run((table) => table.extend(claim, ttl))).affected > 0;
  }

  /**
   * Skips locked rows, so that a row which an operator's transaction holds costs no other lock. Skipped
   * rows get a second round, because an earlier batch of this node may have had hundreds of them locked.
   */
  async extendMany(extensions: readonly LockExtension[]): Promise<(boolean | undefined)[]> {
    const replies = new Map<LockExtension, boolean>();
    let open = extensions;
    for (let round = 1; round <= BATCH_ROUNDS && open.length > 0; round++) {
      const reachable = await this.stillHeld(open, 'skip locked');
      const updated =
        reachable.size > 0
          ? await this.run((table) => table.extendMany([...reachable]))
          : undefined;
      // MySQL has no RETURNING. A lock is never revived, so a lock that is held now was held at the update.
      const held =
        updated?.affected === open.length ? reachable : await this.stillHeld(open, 'read');
      for (const extension of open) {
        if (!held.has(extension)) replies.set(extension, false);
        else if (reachable.has(extension)) replies.set(extension, true);
      }
      open = open.filter((extension) => !replies.has(extension));
    }
    return extensions.map((extension) => replies.get(extension));
  }

  async release(claim: LockClaim, keepFor: number): Promise<boolean> {
    return (await this.run((table) => table.release(claim, keepFor))).affected > 0;
  }

  private get state(): NonNullable<typeof this.opened> {
    if (this.opened === undefined) throw new Error('the lock table is not open');
    return this.opened;
  }

  private async take(claim: LockClaim, ttl: number): Promise<number | null> {
    const { rows, insertId } = await this.run((table) => table.acquire(claim, ttl));
    return Number(rows[0]?.token ?? insertId) || null;
  }

  private async stillHeld(
    extensions: readonly LockExtension[],
    mode: 'read' | 'skip locked',
  ): Promise<Set<LockExtension>> {
    const { rows } = await this.run((table) => table.selectHeld(extensions, mode));
    const owners = new Set(rows.map((row) => String(row.owner)));
    return new Set(extensions.filter(({ claim }) => owners.has(claim.owner)));
  }

  private async openTable(connection: Connection): Promise<OpenTable> {
    const { dataSource, dialect, options } = this;
    const { shedLock, clock } = options;
    if (shedLock === undefined) return this.openOwnTable(connection);
    const schema = shedLock.schema ?? tablesOf(dataSource, dialect.ddl, options).schema;
    const locks = LOCK_DIALECTS[dialect.family];
    const syntax = await locks.shedLockTable(connection, { ...shedLock, schema }, clock);
    const grants = [{ on: syntax.table, rights: ['SELECT', 'INSERT', 'UPDATE'] } as const];
    await checkAccess(connection, dialect, grants);
    return { table: new LockTable(dialect, syntax), connection, grants };
  }

  /** The grants are checked first, because a lock that cannot be released or renewed must not be taken. */
  private async openOwnTable(connection: Connection): Promise<OpenTable> {
    const { dataSource, dialect, options } = this;
    const table = new OwnTable(dataSource, options, options.clock);
    const { grants, tokens } = table;
    const prepare = async (): Promise<void> => {
      try {
        await table.prepare(connection, options.createTables ?? true);
        await checkAccess(connection, dialect, grants);
        await tokens?.check(connection);
      } catch (error) {
        throw withAdvice(error, grants);
      }
    };
    await prepare();
    const keeper = new TableKeeper(dialect.ddl, grants, prepare);
    return { table, connection: keeper.keep(connection), grants };
  }

  private async run(statement: (table: LockTable) => Sql): Promise<QueryResult> {
    const { retryableCodes } = LOCK_DIALECTS[this.dialect.family];
    for (let attempt = 1; ; attempt++) {
      const { connection, table, grants } = this.state;
      try {
        return await connection.query(statement(table));
      } catch (error) {
        const isFinal = attempt === ATTEMPTS || !retryableCodes.includes(errorCode(error));
        if (isFinal) throw withAdvice(error, grants);
      }
    }
  }

  /** A release deletes its row. The sweeper deletes the rows of dead holders and of `lockAtLeastFor`. */
  private startSweeper(table: OwnTable, connection: Connection): void {
    const sweep = async (): Promise<void> => {
      while (!sweeper.isStopped && (await table.sweep(connection)));
    };
    // A failure is ignored: an expired row blocks nobody, and an outage shows in the callers' errors.
    const sweeper = (this.sweeper = new Routine(sweep, () => {}));
    sweeper.start(this.options.sweepInterval);
    // The first sweep runs now, because a short-lived process never reaches the first interval.
    sweeper.run().catch(() => {});
  }
}
