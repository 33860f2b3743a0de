import { setMaxListeners } from 'node:events';
import { Readable } from 'node:stream';
import type { QueryRunner } from 'typeorm';
import { databaseError } from '../connection.js';
import type { Family } from '../drivers/dialect-of.js';
import { severLink, type SqliteHandle } from './handles.js';
import { patch } from './patch.js';

type Query = (text: string, ...rest: unknown[]) => Promise<unknown>;
type Stream = (text: string, values?: unknown[], onEnd?: () => void) => Promise<Readable>;

/** Runs a statement when it is its turn on the connection. */
export type InTurn = <T>(statement: () => Promise<T>) => Promise<T>;

// Once InnoDB has rolled back, it would commit each further statement by itself.
const CONFINE =
  'SET @scheduler_wait_timeout = @@SESSION.wait_timeout, ' +
  '@scheduler_autocommit = @@SESSION.autocommit, SESSION autocommit = 0';
const RESTORE =
  'SET SESSION wait_timeout = @scheduler_wait_timeout, SESSION autocommit = @scheduler_autocommit';

/** `SERVER_STATUS_IN_TRANS`, a flag in each reply of MySQL's protocol. */
const IN_TRANSACTION = 1;

/**
 * The connection of a transactional run, which must commit all of the run's writes or none. What a
 * failure did to the connection or its transaction is asked of the connection, never of the error.
 */
export class RunLink {
  /** The connection did not answer a ROLLBACK. */
  isBroken = false;
  private readonly failing = new AbortController();
  private readonly query: Query;
  private failure?: { error: unknown };
  /** The first failure since a statement last succeeded. */
  private lastError?: { error: unknown };
  private client?: unknown;
  private rollingBack?: Promise<void>;

  constructor(
    private readonly runner: QueryRunner,
    private readonly family: Family,
    private readonly inTurn: InTurn,
  ) {
    this.query = runner.query.bind(runner) as Query;
    setMaxListeners(0, this.failing.signal);
  }

  /** Aborts when the transaction can no longer commit. */
  get failed(): AbortSignal {
    return this.failing.signal;
  }

  /** Guards the runner, whose transaction is open. The patches end with it, as no runner is used twice. */
  async take(): Promise<void> {
    const { runner } = this;
    patch<Query>(runner, 'query', () => this.guarded);
    patch<Stream>(runner, 'stream', () => this.buffered);
    this.client = await runner.connect();
    if (this.family !== 'mysql') return;
    await this.query(CONFINE).catch((error: unknown) => Promise.reject(databaseError(error)));
    // TRUNCATE would commit all that the run has written so far.
    patch(runner, 'clearTable', () => async (table: string): Promise<void> => {
      await runner.manager.createQueryBuilder().delete().from(table).callListeners(false).execute();
    });
    // The app's code commits, and nothing else comes between that and the pool.
    const restore = patch<QueryRunner['release']>(runner, 'release', (release) => async () => {
      restore();
      await this.query(RESTORE).catch(() => this.sever());
      await release.call(runner);
    });
  }

  /** Sends a statement in its turn, unless the transaction has failed. */
  async send<T>(statement: () => Promise<T>): Promise<T> {
    this.throwIfFailed();
    return this.inTurn(async () => {
      this.throwIfFailed();
      try {
        const result = await statement();
        this.lastError = undefined;
        return result;
      } catch (error) {
        this.lastError ??= { error };
        // PostgreSQL refuses further statements by itself, and a savepoint may yet mend it.
        if (this.family !== 'postgres' && !(await this.isInTransaction())) this.fail(error);
        throw error;
      }
    });
  }

  /** Throws the error that ended the transaction, if one did, whether or not the handler caught it. */
  async checkWhole(): Promise<void> {
    const { lastError } = this;
    if (lastError && !(await this.isInTransaction())) this.fail(lastError.error);
    this.throwIfFailed();
  }

  /** Refuses all further statements: parts of a failed handler may still be at work. */
  fail(error: unknown): void {
    this.failure ??= { error };
    this.failing.abort(error);
  }

  /** Undoes the run's writes, and learns whether the connection still answers. Never rejects. */
  rollBack(error: unknown): Promise<void> {
    this.fail(error);
    return (this.rollingBack ??= this.query('ROLLBACK').then(
      () => {},
      () => {
        // SQLite objects only to having rolled back already.
        this.isBroken = this.family !== 'sqlite';
        this.sever();
      },
    ));
  }

  /** Closes the connection, whatever statement it is busy with. SQLite's is the app's, and stays. */
  sever(): void {
    if (this.family !== 'sqlite' && this.client) severLink(this.client);
  }

  private throwIfFailed(): void {
    if (this.failure) throw this.failure.error;
  }

  private async isInTransaction(): Promise<boolean> {
    if (this.family === 'sqlite') return (this.client as SqliteHandle).inTransaction;
    try {
      if (this.family === 'postgres') return Boolean(await this.query('SELECT 1'));
      const { serverStatus } = (await this.query('DO 0')) as { serverStatus: number };
      return (serverStatus & IN_TRANSACTION) !== 0;
    } catch {
      return false;
    }
  }

  private readonly guarded: Query = async (text, ...rest) => {
    // TypeORM sends this after a failed COMMIT too, which is the last chance to ask the connection.
    if (text === 'ROLLBACK') {
      return this.rollBack(new Error("the handler rolled back the run's transaction"));
    }
    // A savepoint goes with the whole transaction.
    if (this.failure && text.startsWith('ROLLBACK')) return undefined;
    return this.send(() => this.query(text, ...rest));
  };

  /** A real stream keeps the connection until it is read, so a write for each row would wait forever. */
  private readonly buffered: Stream = async (text, values, onEnd) =>
    Readable.from((await this.guarded(text, values)) as unknown[]).once('end', () => onEnd?.());
}
