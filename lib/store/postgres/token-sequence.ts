import { Semaphore } from '../../support/semaphore.js';
import { SchedulerDatabaseError } from '../../support/errors.js';
import type { Connection, Row } from '../connection.js';
import { RESET_MARGIN } from '../shared/claim.js';
import { sql, type Sql } from '../sql.js';
import { unquoted } from '../tables.js';
import { ddl } from './ddl.js';

/** The mark is stored again after this many tokens. */
const MARK_EVERY = 1000;
/** Without the right to `setval`, a sequence is advanced by drawing from it, some millions a second. */
const MOST_DRAWS = 20_000_000;
const DRAWS_IN_A_STATEMENT = 500_000;
/** The `details` of a mark that a sequence has yet to reach. It includes the margin already. */
const TARGET = '{"isTarget":true}';
/** The first key of the advisory lock around `setval`. It is arbitrary, but all releases must share it. */
const LOCK_CLASS = 1_684_960_356;

/**
 * A sequence that issues fencing tokens, and is advanced again after a reset. Logical replication
 * copies rows but no sequences, so a row keeps a _mark_: a value that the sequence has passed lately.
 *
 * A token normally costs no further statement, because a node compares it with the highest that it has
 * seen. The sequence itself is advanced, so that nodes of older releases draw valid tokens too. The
 * clock is no floor here: `USAGE` does not allow `setval`, and tokens would outgrow an `integer` column.
 */
export class TokenSequence {
  /** The SQL that draws a token. */
  readonly next: Sql;
  /** The SQL for the token that the connection drew last. */
  readonly current: Sql;
  private readonly name: string;
  private readonly checks = new Semaphore(1);
  private highest = 0;
  /** The stored mark as of the last check, unless that check failed. */
  private mark?: number;

  constructor(
    private readonly sequence: Sql,
    /** `scheduler_app`, which has the mark under the empty namespace. No app can have that one. */
    private readonly marks: Sql,
    private readonly key: 'fence' | 'lock_fence',
  ) {
    this.name = sequence.render(true).text;
    this.next = sql`nextval(${this.name}::regclass)`;
    this.current = sql`currval(${this.name}::regclass)`;
  }

  /** A value that the next token must exceed. Ask before the statement that draws the token. */
  async floor(connection: Connection): Promise<number> {
    if (this.mark === undefined) await this.check(connection);
    return this.highest;
  }

  /** Whether a token exceeds all earlier ones. If not, the sequence now does, and the caller draws again. */
  async confirm(connection: Connection, token: number, floor: number): Promise<boolean> {
    this.highest = Math.max(this.highest, floor, token);
    if (token > floor && token <= (this.mark ?? -Infinity) + MARK_EVERY) return true;
    return token > Math.max(floor, await this.check(connection));
  }

  /** Advances the sequence if it was reset, and keeps the mark fresh. Tokens up to the result are suspect. */
  check(connection: Connection): Promise<number> {
    return this.checks.run(async () => {
      try {
        return await this.compare(connection);
      } catch (error) {
        this.mark = undefined;
        throw error;
      }
    });
  }

  private async compare(connection: Connection): Promise<number> {
    const seen = this.highest;
    const row = await this.readMark(connection);
    const stored = Number(row.mark ?? 0);
    const passed = Math.max(stored, seen);
    let drawn = Number(row.drawn);
    const wasReset = drawn <= passed;
    const isTarget = row.details === TARGET;
    // If each node added a margin to another's target, busy nodes would outbid each other without end.
    const target = isTarget && stored >= seen ? stored : passed + RESET_MARGIN;
    if (wasReset) drawn = await this.advance(connection, drawn, target);
    // With a low mark, a few draws by older nodes would hide a reset.
    else if (drawn < MARK_EVERY) drawn = await this.drawUpTo(connection, drawn, MARK_EVERY);
    const isStale = isTarget || drawn >= stored + MARK_EVERY;
    if (stored === 0) await this.writeMark(connection, drawn, '{}');
    else if (isStale) await this.refreshMark(connection, drawn);
    this.mark = isStale ? drawn : stored;
    this.highest = Math.max(this.highest, drawn);
    return wasReset ? drawn : stored;
  }

  /** The mark is read from the statement's snapshot, so a sequence that was not reset draws above it. */
  private async readMark(connection: Connection): Promise<Row> {
    const select = sql`SELECT booted_at AS mark, details, ${this.next} AS drawn
      FROM (SELECT 1) one LEFT JOIN ${this.marks} ON namespace = '' AND name = ${this.key}`;
    const { rows } = await connection.query(select).catch((error: unknown) => {
      unlessMissing(error);
      return connection.query(sql`SELECT ${this.next} AS drawn`);
    });
    return rows[0]!;
  }

  private async writeMark(connection: Connection, mark: number, details: string): Promise<void> {
    const upsert = sql`
      INSERT INTO ${this.marks} AS m (namespace, name, booted_at, details)
      VALUES ('', ${this.key}, ${mark}, ${details}) ON CONFLICT (namespace, name)
      DO UPDATE SET booted_at = excluded.booted_at, details = excluded.details
      WHERE m.booted_at <= excluded.booted_at`;
    await connection.query(upsert).catch(unlessMissing);
  }

  /** Skips a locked row, because tokens must not wait for it. The margin covers a mark that lags. */
  private async refreshMark(connection: Connection, mark: number): Promise<void> {
    await connection
      .query(
        sql`
      UPDATE ${this.marks} SET booted_at = ${mark}, details = '{}' WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM ${this.marks}
        WHERE namespace = '' AND name = ${this.key} AND booted_at <= ${mark} FOR UPDATE SKIP LOCKED
      ))`,
      )
      .catch(unlessMissing);
  }

  /** Moves the sequence from `drawn` to at least `target`, and returns a value that it has passed. */
  private async advance(connection: Connection, drawn: number, target: number): Promise<number> {
    const { rows } = await connection.query(
      sql`SELECT has_sequence_privilege(${this.name}, 'UPDATE') AS "maySet"`,
    );
    const maySet = rows[0]?.maySet === true;
    if (!maySet && target - drawn > MOST_DRAWS) {
      throw new SchedulerDatabaseError(
        `The sequence ${unquoted(this.sequence)} was reset, and would repeat fencing tokens. Grant ` +
          `this database user UPDATE on it, or run: SELECT setval('${this.name}', ${target})`,
      );
    }
    // The mark goes first, so that other nodes distrust the values on the way there.
    await this.writeMark(connection, target, TARGET);
    if (!maySet) return this.drawUpTo(connection, drawn, target);
    return connection.transaction(async (inside) => {
      // Without the lock, a slower node could set the sequence back below tokens that are in use.
      await inside.query(
        sql`SELECT pg_advisory_xact_lock(${LOCK_CLASS}, ${this.name}::regclass::oid::integer)`,
      );
      const set = await inside.query(sql`
        SELECT CASE WHEN n < ${target} THEN setval(${this.name}::regclass, ${target}) ELSE n END AS n
        FROM ${this.next} n`);
      return Number(set.rows[0]?.n);
    });
  }

  private async drawUpTo(connection: Connection, from: number, target: number): Promise<number> {
    let drawn = from;
    while (drawn < target) {
      const count = Math.min(target - drawn, DRAWS_IN_A_STATEMENT);
      const { rows } = await connection.query(
        sql`SELECT max(${this.next}) AS n FROM (SELECT generate_series(1, ${count}::integer)) draws`,
      );
      drawn = Number(rows[0]?.n);
    }
    return drawn;
  }
}

/** Rethrows an error. The engine owns the marks' table, and may not have created it again yet after a drop. */
function unlessMissing(error: unknown): void {
  if (!ddl.isMissingTable(error)) throw error;
}
