import { setImmediate, setTimeout } from 'node:timers/promises';
import type { DataSource } from 'typeorm';
import { Semaphore } from '../../support/semaphore.js';
import { startTimer } from '../../support/timer.js';
import {
  type Connection,
  databaseError,
  type QueryResult,
  withinTransaction,
} from '../connection.js';
import { raw, type Sql } from '../sql.js';
import {
  type SqliteHandle,
  sqliteHandleOf,
  type SqliteStatement,
} from '../typeorm-internals/handles.js';

/** How long a caller waits for the connection, and the advice in the error after a timeout. */
interface WaitLimit {
  readonly ms?: number;
  readonly advice?: string;
}

const CACHED_STATEMENTS = 100;
const CACHED_LENGTH = 4000;
const WAIT_MS = 30_000;
const ADVICE = 'If this call was made inside it, pass its { manager } or make the call after it';
const RECHECK_MS = 2;
const LONGEST_HOLD_MS = 400;
// A process that waits for SQLite's write lock tries again at least every 100 ms.
const YIELD_MS = 120;

const connections = new WeakMap<DataSource, SqliteConnection>();

/**
 * Runs statements on the app's only connection to SQLite. A second connection would block the process
 * on the app's own locks. Each statement waits until the app has no transaction open, because the
 * rollback of that transaction would undo the statement too.
 */
export class SqliteConnection implements Connection {
  /** The app's open transaction, for a caller who asked to join it. */
  readonly joined = withinTransaction(async (statement) => this.execute(statement));
  private readonly mutex = new Semaphore(1);
  private readonly statements = new Map<string, SqliteStatement>();
  private preparedOn?: SqliteHandle;
  /** When the current series of back-to-back runs began, and when its last run ended. */
  private runs = { since: 0, until: -Infinity };

  private constructor(private readonly dataSource: DataSource) {}

  /** Returns the DataSource's single instance, as all its users must share one mutex. */
  static of(dataSource: DataSource): SqliteConnection {
    const connection = connections.get(dataSource) ?? new SqliteConnection(dataSource);
    connections.set(dataSource, connection);
    return connection;
  }

  query(statement: Sql): Promise<QueryResult> {
    return this.whenFree(async () => this.execute(statement));
  }

  transaction<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    return this.whenFree(async () => {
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
   * Lets a run open a transaction on the connection. SQLite's write lock has no queue, so consecutive
   * runs pause now and then; otherwise other processes could not even renew their leases.
   */
  async lendToRun(transact: () => Promise<unknown>, isBusy: () => boolean): Promise<void> {
    const { since, until } = this.runs;
    const pauseMs = until + YIELD_MS - performance.now();
    const yields = pauseMs > 0 && until - since > LONGEST_HOLD_MS && !this.handle.memory;
    if (yields) await setTimeout(pauseMs);
    if (yields || pauseMs <= 0) this.runs.since = performance.now();
    await this.whenFree(transact, { ms: Infinity }, isBusy).finally(
      () => (this.runs.until = performance.now()),
    );
  }

  /**
   * Runs `work` while no transaction is open. Statements are synchronous, and `work` starts on a fresh
   * turn of the event loop, so if it awaits only statements, none of the app's can come between them.
   */
  async whenFree<T>(
    work: () => Promise<T>,
    { ms = WAIT_MS, advice = ADVICE }: WaitLimit = {},
    isBusy?: () => boolean,
  ): Promise<T> {
    const timeout = new AbortController();
    const cancelTimer = startTimer(ms, () => {
      const problem = `a transaction has kept SQLite's only connection for ${ms} ms`;
      timeout.abort(databaseError(`${problem}. ${advice}`));
    });
    try {
      return await this.mutex.run(async () => {
        await setImmediate();
        while (this.handle.inTransaction || isBusy?.()) {
          timeout.signal.throwIfAborted();
          await setTimeout(RECHECK_MS);
        }
        return work();
      }, timeout.signal);
    } finally {
      cancelTimer();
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
