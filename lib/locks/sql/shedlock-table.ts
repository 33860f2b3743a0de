import type { Family } from '../../store/drivers/dialect-of.js';
import { raw, type Sql, sql } from '../../store/sql.js';
import type { LockClaim } from '../lock-provider.js';
import { BaseLockTable } from './lock-table.js';

/** What was found out about a ShedLock table. */
export interface ShedLockShape {
  readonly family: Family;
  readonly table: Sql;
  readonly maxNameLength: number;
  /** On MySQL, the unique index on `name`. */
  readonly nameIndex?: Sql;
  /** On MySQL, the session zone through which the Java side's `TIMESTAMP` values pass, if not ours. */
  readonly sessionTimeZone?: string;
}

/**
 * A table that ShedLock uses too, as it does under `usingDbTime()`: times are UTC without a zone, and
 * no row is ever deleted, since ShedLock remembers a row and would only try to update it. There is no
 * column for a token, so it is `locked_at` in microseconds, which each grant moves on by 1 ms at least.
 */
export class ShedLockTable extends BaseLockTable {
  readonly maxNameLength: number;
  private readonly zone?: string;

  constructor(
    shape: ShedLockShape,
    private readonly clock?: () => number,
  ) {
    super(shape.family, shape.table, shape.nameIndex);
    this.maxNameLength = shape.maxNameLength;
    this.zone = shape.sessionTimeZone;
  }

  acquire(claim: LockClaim, ttl: number): Sql {
    const [name, until, now] = [this.nameOf(claim), this.timeIn(ttl), this.timeIn(0)];
    const columns = raw('name, lock_until, locked_at, locked_by');
    if (this.family !== 'mysql') {
      return sql`
        INSERT INTO ${this.table} AS held (${columns})
        VALUES (${name}, ${until}, ${now}, ${claim.owner})
        ON CONFLICT (name) DO UPDATE SET lock_until = excluded.lock_until,
          locked_at = ${this.later(now, this.plus(raw('held.locked_at'), 1))},
          locked_by = excluded.locked_by
        WHERE ${this.freeFor(claim, 'held.')}
        RETURNING ${this.microseconds(raw('locked_at'))} AS token`;
    }
    // There is no RETURNING, but the reply carries the last value given to LAST_INSERT_ID.
    const answering = (time: Sql, token: Sql = this.microseconds(time)): Sql =>
      sql`TIMESTAMPADD(SECOND, 0 * LAST_INSERT_ID(${token}), ${time})`;
    const free = this.freeFor(claim);
    const lockedAt = raw('locked_at');
    return sql`
      INSERT INTO ${this.table} (${columns})
      VALUES (${name}, ${until}, ${answering(now)}, ${claim.owner})
      ON DUPLICATE KEY UPDATE
        locked_by = IF(${free}, ${claim.owner}, locked_by),
        locked_at = IF(${free},
          ${answering(this.later(now, this.plus(lockedAt, 1)))}, ${answering(lockedAt, raw('0'))}),
        lock_until = IF(${free}, ${until}, lock_until)`;
  }

  protected timeIn(milliseconds: number): Sql {
    const time = this.plus(this.utcNow(), milliseconds);
    return this.zone ? sql`CONVERT_TZ(${time}, ${this.zone}, @@session.time_zone)` : time;
  }

  /** On MySQL as bytes, which the connection's character set leaves alone. */
  protected nameOf({ name }: LockClaim): Sql {
    return this.family === 'mysql' ? sql`_utf8mb4 ${Buffer.from(name)}` : sql`${name}`;
  }

  private utcNow(): Sql {
    const manual = this.clock && new Date(this.clock()).toISOString().slice(0, -1);
    switch (this.family) {
      case 'postgres':
        return manual ? sql`${manual}::timestamp` : raw("timezone('utc', statement_timestamp())");
      case 'mysql':
        return manual ? sql`CAST(${manual} AS DATETIME(3))` : raw('UTC_TIMESTAMP(3)');
      case 'sqlite':
        return sql`${manual ?? 'now'}`;
    }
  }

  private plus(time: Sql, milliseconds: number): Sql {
    switch (this.family) {
      case 'postgres':
        return sql`(${time} + ${milliseconds} * interval '1 millisecond')`;
      case 'mysql':
        return sql`TIMESTAMPADD(MICROSECOND, ${milliseconds * 1000}, ${time})`;
      case 'sqlite':
        return sql`strftime('%Y-%m-%d %H:%M:%f', ${time}, ${`${milliseconds / 1000} seconds`})`;
    }
  }

  private microseconds(time: Sql): Sql {
    switch (this.family) {
      case 'postgres':
        return sql`round(extract(epoch FROM ${time}) * 1000000)::bigint`;
      case 'mysql': {
        const utc = this.zone ? sql`CONVERT_TZ(${time}, @@session.time_zone, ${this.zone})` : time;
        return sql`TIMESTAMPDIFF(MICROSECOND, '1970-01-01', ${utc})`;
      }
      case 'sqlite':
        return sql`round(unixepoch(${time}, 'subsec') * 1000) * 1000`;
    }
  }
}
