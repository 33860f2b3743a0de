import type { Connection } from '../../store/connection.js';
import type { Family } from '../../store/drivers/dialect-of.js';
import { join, NOTHING, raw, type Sql, sql } from '../../store/sql.js';
import type { LockClaim, LockExtension } from '../lock-provider.js';

/** The statements for one shape of table. Each is a single one, and so one round trip. */
export interface LockTable {
  readonly maxNameLength?: number;
  /** Gives the token as a row's `token` or, on MySQL, as `insertId`; neither if the lock is held. */
  acquire(claim: LockClaim, ttl: number): Sql;
  extend(claim: LockClaim, ttl: number): Sql;
  extendMany(extensions: readonly LockExtension[]): Sql;
  /** Gives a row with the `owner` for each of these locks that is still held. */
  selectHeld(extensions: readonly LockExtension[], mode: 'read' | 'skip locked'): Sql;
  release(claim: LockClaim, keepFor: number): Sql;
  /** Deletes some of the expired rows. True if there may be more. */
  sweep?(connection: Connection): Promise<boolean>;
}

/** The statements that differ between tables only in how a name and a time are written. */
export abstract class BaseLockTable implements LockTable {
  constructor(
    protected readonly family: Family,
    protected readonly table: Sql,
    /** On MySQL, the unique index on `name`. A batch that scanned the table would lock every row. */
    private readonly nameIndex?: Sql,
  ) {}

  abstract acquire(claim: LockClaim, ttl: number): Sql;

  /** The database's time, this many milliseconds from now, as the table stores it. */
  protected abstract timeIn(milliseconds: number): Sql;

  protected abstract nameOf(claim: LockClaim): Sql;

  extend(claim: LockClaim, ttl: number): Sql {
    return sql`
      UPDATE ${this.table} SET lock_until = ${this.extendedBy(ttl)} WHERE ${this.heldBy(claim)}`;
  }

  /** Most ask for a whole lease. One that is near its `lockAtMostFor` has a time of its own. */
  extendMany(extensions: readonly LockExtension[]): Sql {
    const longest = Math.max(...extensions.map(({ ttl }) => ttl));
    const shorter = extensions
      .filter(({ ttl }) => ttl < longest)
      .map(({ claim, ttl }) => sql`WHEN ${claim.owner} THEN ${this.extendedBy(ttl)}`);
    const until =
      shorter.length === 0
        ? this.extendedBy(longest)
        : sql`CASE locked_by ${join(shorter, ' ')} ELSE ${this.extendedBy(longest)} END`;
    return sql`
      UPDATE ${this.byName()} SET lock_until = ${until} WHERE ${this.heldByAny(extensions)}`;
  }

  selectHeld(extensions: readonly LockExtension[], mode: 'read' | 'skip locked'): Sql {
    const skips = mode === 'skip locked' && this.family !== 'sqlite';
    return sql`
      SELECT locked_by AS owner FROM ${this.byName()} WHERE ${this.heldByAny(extensions)}
      ${skips ? raw('FOR UPDATE SKIP LOCKED') : NOTHING}`;
  }

  /** The owner changes, so that a renewal which arrives late finds none. */
  release(claim: LockClaim, keepFor: number): Sql {
    return sql`
      UPDATE ${this.table}
      SET lock_until = ${this.timeIn(keepFor)}, locked_by = ${`${claim.owner}/released`}
      WHERE ${this.heldBy(claim)}`;
  }

  protected heldBy(claim: LockClaim): Sql {
    return sql`name = ${this.nameOf(claim)} AND locked_by = ${claim.owner}
      AND lock_until > ${this.timeIn(0)}`;
  }

  /** In MySQL, where each assignment sees those before it, it holds as long as `locked_by` is first. */
  protected freeFor({ owner }: LockClaim, row = ''): Sql {
    return sql`(${raw(row)}locked_by = ${owner} OR ${raw(row)}lock_until <= ${this.timeIn(0)})`;
  }

  protected later(one: Sql, other: Sql): Sql {
    return sql`${raw(this.family === 'sqlite' ? 'max' : 'GREATEST')}(${one}, ${other})`;
  }

  private byName(): Sql {
    if (this.family !== 'mysql' || this.nameIndex === undefined) return this.table;
    return sql`${this.table} FORCE INDEX (${this.nameIndex})`;
  }

  private extendedBy(ttl: number): Sql {
    return this.later(raw('lock_until'), this.timeIn(ttl));
  }

  /** An owner is unique to its grant, so the two lists need not be paired. */
  private heldByAny(extensions: readonly LockExtension[]): Sql {
    const names = join(extensions.map(({ claim }) => this.nameOf(claim)));
    const owners = join(extensions.map(({ claim }) => claim.owner));
    return sql`name IN (${names}) AND locked_by IN (${owners}) AND lock_until > ${this.timeIn(0)}`;
  }
}
