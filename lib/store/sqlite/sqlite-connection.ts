import { setImmediate, setTimeout } from 'node:timers/promises';
import type { DataSource } from 'typeorm';
import {
  type SqliteHandle,
  sqliteHandleOf,
  type SqliteStatement,
} from '../typeorm-internals/handles.js';
import {
  type Connection,
  databaseError,
  type QueryResult,
  withinTransaction,
} from '../connection.js';
import { Semaphore } from '../../support/semaphore.js';
import { raw, type Sql } from '../sql.js';

/** How long a caller waits for the connection, and what it is told when that was not enough. */
interface Patience {
  readonly ms?: number;
  readonly advice?: string;
}

const CACHED_STATEMENTS = 100;
const CACHED_LENGTH = 4000;
const PATIENCE_MS = 30_000;
const ADVICE = 'If this call was made inside it, pass its { manager } or make the call after it';
const RECHECK_MS = 2;
const LONGEST_HOLD_MS = 400;
// A process that waits for SQLite's write lock tries again at least every 100 ms.
const GIVE_WAY_MS = 120;

const connections = new WeakMap<DataSource, SqliteConnection>();

/**
 * Statements on the one connection that the app has to SQLite. A second connection would block the
 * process on the app's own locks, so ours wait until the app has no transaction open, whose rollback
 * would otherwise take them along.
 */
export class SqliteConnection implements Connection {
  /** The app's open transaction, for a caller who asked to join it. */
  readonly joined = withinTransaction(async (statement) => this.execute(statement));
  private readonly turns = new Semaphore(1);
  private readonly statements = new Map<string, SqliteStatement>();
  private preparedOn?: SqliteHandle;
  private runs = { since: 0, until: -Infinity };

  private constructor(private readonly dataSource: DataSource) {}

  /** One per DataSource, since all its users must take turns with each other. */
  static of(dataSource: DataSource): SqliteConnection {
    const connection = connections.get(dataSource) ?? new SqliteConnection(dataSource);
    connections.set(dataSource, connection);
    return connection;
  }

  query(statement: Sql): Promise<QueryResult> {
    return this.inTurn(async () => this.execute(statement));
  }

  transaction<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    return this.inTurn(async () => {
      this.execute(raw('BEGIN IMMEDIATE'));
      try {
        const result = await work(this.joined);
        this.execute(raw('COMMIT'));
        return result;
      } catch (error) {
        if (this.handle.inTransaction) this.execute(raw('ROLLBACK'));
        throw error;
      }
    });
  }

  /**
   * Lets a run open the app's transaction. SQLite's write lock has no queue, so a long row of runs
   * pauses now and then, or other processes could not even renew their leases.
   */
  async forRun(transact: () => Promise<unknown>, isHeldUp: () => boolean): Promise<void> {
    const { since, until } = this.runs;
    const pauseMs = until + GIVE_WAY_MS - performance.now();
    const givesWay = pauseMs > 0 && until - since > LONGEST_HOLD_MS && !this.handle.memory;
    if (givesWay) await setTimeout(pauseMs);
    if (givesWay || pauseMs <= 0) this.runs.since = performance.now();
    await this.inTurn(transact, { ms: Infinity }, isHeldUp).finally(
      () => (this.runs.until = performance.now()),
    );
  }

  /**
   * Runs `work` while no transaction is open. It starts on a fresh turn of the event loop, so as long
   * as it awaits only statements, which are synchronous, none of the app's can come between them.
   */
  async inTurn<T>(
    work: () => Promise<T>,
    { ms: patienceMs = PATIENCE_MS, advice = ADVICE }: Patience = {},
    isHeldUp?: () => boolean,
  ): Promise<T> {
    const patience = new AbortController();
    const timer = Number.isFinite(patienceMs)
      ? globalThis.setTimeout(() => patience.abort(stillOpen(patienceMs, advice)), patienceMs)
      : undefined;
    try {
      return await this.turns.run(async () => {
        await setImmediate();
        while (this.handle.inTransaction || isHeldUp?.()) {
          patience.signal.throwIfAborted();
          await setTimeout(RECHECK_MS);
        }
        return work();
      }, patience.signal);
    } finally {
      clearTimeout(timer);
    }
  }

  private get handle(): SqliteHandle {
    return sqliteHandleOf(this.dataSource);
  }

  private execute(statement: Sql): QueryResult {
    const { text, values } = statement.render(false);
    try {
      const prepared = this.prepare(text);
      if (prepared.reader) {
        const rows = prepared.all(values);
        return { rows, affected: rows.length, insertId: 0 };
      }
      const { changes, lastInsertRowid } = prepared.run(values);
      return { rows: [], affected: changes, insertId: Number(lastInsertRowid) };
    } catch (error) {
      throw databaseError(error);
    }
  }

  private prepare(text: string): SqliteStatement {
    if (this.statements.size >= CACHED_STATEMENTS || this.preparedOn !== this.handle) {
      this.statements.clear();
      this.preparedOn = this.handle;
    }
    const prepared = this.statements.get(text) ?? this.handle.prepare(text);
    if (text.length <= CACHED_LENGTH) this.statements.set(text, prepared);
    return prepared;
  }
}

function stillOpen(patienceMs: number, advice: string): Error {
  return databaseError(
    `a transaction has kept SQLite's only connection for ${patienceMs} ms. ${advice}`,
  );
}
