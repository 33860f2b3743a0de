import type { Dialect } from '../../store/dialect.js';
import { join, NOTHING, raw, sql, type Sql } from '../../store/sql.js';
import type { LockClaim, LockExtension } from '../lock-provider.js';
import { LOCK_DIALECTS } from './dialects.js';
import type { TableSql } from './lock-dialect.js';

/** Builds the statements on a lock table. Each operation is one statement, and so one round trip. */
export class LockTable {
  constructor(
    protected readonly dialect: Dialect,
    readonly syntax: TableSql,
  ) {}

  acquire(claim: LockClaim, ttl: number): Sql {
    const { syntax } = this;
    const [until, now] = [syntax.timeIn(ttl), syntax.timeIn(0)];
    return syntax.acquire({ name: this.nameOf(claim), owner: claim.owner, until, now });
  }

  extend(claim: LockClaim, ttl: number): Sql {
    return sql`
      UPDATE ${this.syntax.table} SET lock_until = ${this.extendedBy(ttl)}
      WHERE ${this.heldBy(claim)}`;
  }

  /** Most extensions ask for a whole lease. A lock near its `lockAtMostFor` gets a shorter time. */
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

  /** Selects the `owner` of each of these locks that is still held. */
  selectHeld(extensions: readonly LockExtension[], mode: 'read' | 'skip locked'): Sql {
    return sql`
      SELECT locked_by AS owner FROM ${this.byName(raw('t'))} WHERE ${this.heldByAny(extensions)}
      ${mode === 'skip locked' ? this.dialect.lock('skip') : NOTHING}`;
  }

  /** The owner changes, so that a renewal which arrives late matches no row. */
  release(claim: LockClaim, keepFor: number): Sql {
    return sql`
      UPDATE ${this.syntax.table}
      SET lock_until = ${this.syntax.timeIn(keepFor)}, locked_by = ${`${claim.owner}/released`}
      WHERE ${this.heldBy(claim)}`;
  }

  protected heldBy(claim: LockClaim): Sql {
    return sql`name = ${this.nameOf(claim)} AND locked_by = ${claim.owner}
      AND lock_until > ${this.syntax.timeIn(0)}`;
  }

  /** An owner is unique to its grant, so the two lists need not be paired. */
  private heldByAny(extensions: readonly LockExtension[]): Sql {
    const names = join(extensions.map(({ claim }) => this.nameOf(claim)));
    const owners = join(extensions.map(({ claim }) => claim.owner));
    return sql`name IN (${names}) AND locked_by IN (${owners})
      AND lock_until > ${this.syntax.timeIn(0)}`;
  }

  private nameOf({ name }: LockClaim): Sql {
    return this.syntax.encodeName?.(name) ?? sql`${name}`;
  }

  private byName(alias = NOTHING): Sql {
    return sql`${this.syntax.table} ${alias} ${this.syntax.indexHint ?? NOTHING}`;
  }

  private extendedBy(ttl: number): Sql {
    const { greatest } = LOCK_DIALECTS[this.dialect.family];
    return sql`${greatest}(lock_until, ${this.syntax.timeIn(ttl)})`;
  }
}
