import { setMaxListeners } from 'node:events';
import { Readable } from 'node:stream';
import type { QueryRunner } from 'typeorm';
import type { Driver, RunConnection } from '../driver.js';
import { patch } from './patch.js';

type Query = (text: string, ...rest: unknown[]) => Promise<unknown>;
type Stream = (text: string, values?: unknown[], onEnd?: () => void) => Promise<Readable>;

/**
 * The connection of a transactional run, which must commit all of the run's writes or none. After a
 * failure it asks the connection whether the transaction survived, and never guesses from the error.
 */
export class GuardedConnection implements RunConnection {
  isBroken = false;
  client: unknown;
  isReadOnly?: () => Promise<boolean>;
  readonly queryUnguarded: Query;
  private readonly failing = new AbortController();
  private failure?: { error: unknown };
  /** The first failure since a statement last succeeded. */
  private lastError?: { error: unknown };
  private rollingBack?: Promise<void>;

  constructor(
    readonly runner: QueryRunner,
    private readonly driver: Driver,
    /** Runs a statement when no savepoint of other code is open. */
    private readonly exclusively: <T>(statement: () => Promise<T>) => Promise<T>,
  ) {
    this.queryUnguarded = runner.query.bind(runner) as Query;
    setMaxListeners(0, this.failing.signal);
  }

  /** Aborts when the transaction can no longer commit. */
  get failed(): AbortSignal {
    return this.failing.signal;
  }

  /** Routes the runner's statements through `send`. No runner is used twice, so the patches stay. */
  async guard(): Promise<void> {
    patch<Query>(this.runner, 'query', () => this.guarded);
    patch<Stream>(this.runner, 'stream', () => this.buffered);
    this.client = await this.runner.connect();
  }

  /** Sends a statement once no other savepoint is open, unless the transaction has failed. */
  async send<T>(statement: () => Promise<T>): Promise<T> {
    this.throwIfFailed();
    return this.exclusively(async () => {
      this.throwIfFailed();
      try {
        const result = await statement();
        this.lastError = undefined;
        return result;
      } catch (error) {
        this.lastError ??= { error };
        // A database that refuses further statements needs no guard, and a savepoint may yet recover it.
        if (!this.driver.runs.refusesAfterError && !(await this.isInTransaction()))
          this.fail(error);
        throw error;
      }
    });
  }

  /** Throws the error that ended the transaction, if one did, whether or not the handler caught it. */
  async checkIntact(): Promise<void> {
    const { lastError } = this;
    if (lastError && !(await this.isInTransaction())) this.fail(lastError.error);
    this.throwIfFailed();
  }

  /** Refuses all further statements, because parts of a failed handler may still be running. */
  fail(error: unknown): void {
    this.failure ??= { error };
    this.failing.abort(error);
  }

  /** Undoes the run's writes, and finds out whether the connection is at fault. Never rejects. */
  rollBack(error: unknown): Promise<void> {
    this.fail(error);
    return (this.rollingBack ??= this.queryUnguarded('ROLLBACK')
      // After a failover, the connection may still lead to the demoted primary.
      .then(() => this.isReadOnly?.())
      .catch(() => true)
      .then((isUnusable) => {
        if (!isUnusable) return;
        // The app's only connection cannot break: there, the transaction had been rolled back already.
        if (!this.driver.hasOneConnection) this.isBroken = true;
        this.closeSocket();
      }));
  }

  /** Closes the connection, even during a statement. On SQLite it is the app's, and stays open. */
  closeSocket(): void {
    if (this.client) this.driver.closeSocket?.(this.client);
  }

  private throwIfFailed(): void {
    if (this.failure) throw this.failure.error;
  }

  private isInTransaction(): Promise<boolean> {
    return this.driver.runs.isInTransaction(this).catch(() => false);
  }

  private readonly guarded: Query = async (text, ...rest) => {
    // TypeORM sends this after a failed COMMIT too, so it is the last chance to test the connection.
    if (text === 'ROLLBACK') {
      return this.rollBack(new Error("the handler rolled back the run's transaction"));
    }
    // The rollback of the whole transaction covers its savepoints.
    if (this.failure && text.startsWith('ROLLBACK')) return undefined;
    return this.send(() => this.queryUnguarded(text, ...rest));
  };

  /** Buffers a stream. A real one holds the connection until it ends, so a write per row would deadlock. */
  private readonly buffered: Stream = async (text, values, onEnd) =>
    Readable.from((await this.guarded(text, values)) as unknown[]).once('end', () => onEnd?.());
}
