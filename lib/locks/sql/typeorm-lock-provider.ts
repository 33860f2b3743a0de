import type { DataSource } from 'typeorm';
import { type Connection, errorCode, type QueryResult } from '../../store/connection.js';
import { openOwnConnection, type OwnConnection } from '../../store/shared/pooled-driver.js';
import { type Family, familyOf } from '../../store/drivers/dialect-of.js';
import type { Sql } from '../../store/sql.js';
import { SqliteConnection } from '../../store/sqlite/sqlite-connection.js';
import type { TableOptions } from '../../store/tables.js';
import { Alarm } from '../alarm.js';
import type { LockClaim, LockExtension, LockProvider } from '../lock-provider.js';
import type { LockTable } from './lock-table.js';
import { OwnTable } from './own-table.js';
import { readShedLockShape, type ShedLockLocation } from './shedlock-options.js';
import { ShedLockTable } from './shedlock-table.js';

export interface TypeOrmLockOptions extends TableOptions {
  readonly createTables?: boolean;
  /** Use this table of ShedLock's instead of our own. */
  readonly shedLock?: ShedLockLocation;
  /** How long a statement may take, in milliseconds. */
  readonly timeout: number;
  /** How often the rows of expired locks are deleted, in milliseconds. */
  readonly sweepInterval: number;
  /** The test kit's clock, in epoch milliseconds, in place of the database's. */
  readonly clock?: () => number;
}

const POOL_SIZE = 4;
const BATCH_ROUNDS = 2;

/** The statement was rolled back: a deadlock, or a conflict where the default is above READ COMMITTED. */
const ROLLED_BACK: unknown[] = ['ER_LOCK_DEADLOCK', 'ER_CHECKREAD', '40P01', '40001'];
const ATTEMPTS = 10;

/** Keeps locks in a table, on connections that the app's transactions cannot reach. */
export class TypeOrmLockProvider implements LockProvider {
  readonly concurrency = POOL_SIZE;
  private readonly family: Family;
  private readonly sweeper = new Alarm(() => void this.sweep());
  private opened?: { readonly own: OwnConnection; readonly table: LockTable };

  constructor(
    private readonly dataSource: DataSource,
    private readonly options: TypeOrmLockOptions,
    /** In place of connections of its own. */
    private readonly borrowed?: Connection,
  ) {
    this.family = familyOf(dataSource);
  }

  get maxNameLength(): number | undefined {
    return this.opened?.table.maxNameLength;
  }

  /** The same table on SQLite, whose statements join the open transaction while `isInside`. */
  joining(isInside: () => boolean): TypeOrmLockProvider {
    const sqlite = SqliteConnection.of(this.dataSource);
    const current = (): Connection => (isInside() ? sqlite.joined : sqlite);
    return new TypeOrmLockProvider(this.dataSource, this.options, {
      query: (statement) => current().query(statement),
      transaction: (work) => current().transaction(work),
    });
  }

  async open(): Promise<void> {
    const { timeout } = this.options;
    const limits = { timeoutMs: timeout, silenceMs: timeout };
    const own = this.borrowed
      ? { connection: this.borrowed, close: async (): Promise<void> => {} }
      : await openOwnConnection(this.dataSource, POOL_SIZE, limits);
    try {
      this.opened = { own, table: await this.openTable(own.connection) };
    } catch (error) {
      await own.close();
      throw error;
    }
    // Now too, for processes that never live to the first interval.
    if (!this.borrowed) void this.sweep();
  }

  async close(): Promise<void> {
    const { opened } = this;
    this.opened = undefined;
    this.sweeper.clear();
    await opened?.own.close();
  }

  async acquire(claim: LockClaim, ttl: number): Promise<number | null> {
    const { rows, insertId } = await this.run((table) => table.acquire(claim, ttl));
    return (this.family === 'mysql' ? insertId : Number(rows[0]?.token ?? 0)) || null;
  }

  async extend(claim: LockClaim, ttl: number): Promise<boolean> {
    return (await this.run((table) => table.extend(claim, ttl))).affected > 0;
  }

  /**
   * Passes over locked rows, so that one which an operator's transaction holds costs no other lock.
   * They get a second round, since an earlier batch of our own may have had hundreds of them locked.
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
      // MySQL has no RETURNING. A lock is never revived, so one that is held now was held then.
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

  private async stillHeld(
    extensions: readonly LockExtension[],
    mode: 'read' | 'skip locked',
  ): Promise<Set<LockExtension>> {
    const { rows } = await this.run((table) => table.selectHeld(extensions, mode));
    const owners = new Set(rows.map((row) => String(row.owner)));
    return new Set(extensions.filter(({ claim }) => owners.has(claim.owner)));
  }

  private async openTable(connection: Connection): Promise<LockTable> {
    const { dataSource, family, options } = this;
    const { shedLock, clock } = options;
    if (shedLock === undefined) {
      const table = new OwnTable(dataSource, options, clock);
      return table.open(connection, options.createTables ?? true);
    }
    const usual = options.schema ?? (dataSource.options as TableOptions).schema;
    const schema = shedLock.schema ?? (family === 'postgres' ? usual : undefined);
    const shape = await readShedLockShape(connection, family, { ...shedLock, schema });
    return new ShedLockTable(shape, clock);
  }

  private async run(statement: (table: LockTable) => Sql): Promise<QueryResult> {
    for (let attempt = 1; ; attempt++) {
      if (this.opened === undefined) throw new Error('the lock table is not open');
      try {
        return await this.opened.own.connection.query(statement(this.opened.table));
      } catch (error) {
        if (attempt === ATTEMPTS || !ROLLED_BACK.includes(errorCode(error))) throw error;
      }
    }
  }

  /** A release deletes its row; this is for those of dead holders and of `lockAtLeastFor`. */
  private async sweep(): Promise<void> {
    const { opened } = this;
    if (opened?.table.sweep === undefined) return;
    try {
      while (this.opened && (await opened.table.sweep(opened.own.connection)));
    } catch {
      // An expired row is in nobody's way, and a store that is down shows in the callers' errors.
    }
    if (this.opened) this.sweeper.set(performance.now() + this.options.sweepInterval);
  }
}
