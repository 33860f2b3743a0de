import { AsyncLocalStorage } from 'node:async_hooks';
import type { QueryRunner } from 'typeorm';
import { Semaphore } from '../../support/semaphore.js';
import type { GuardedConnection } from './guarded-connection.js';
import { depthOf } from './handles.js';

/** A transaction, a savepoint in it, or one statement, whose subscribers may send further ones. */
interface Level {
  readonly owner: Savepoints;
  readonly parent?: Level;
  /** Serialises the statements and savepoints directly inside this level. */
  readonly mutex: Semaphore;
  isEnded?: boolean;
  undoneBy?: { error: unknown };
}

const STALL_CHECK_MS = 30_000;

const levels = new AsyncLocalStorage<Level>();

/**
 * The nested transactions of one run. Rolling back to a savepoint undoes all that the connection did
 * since, whoever sent it. So while one is open, the run's other statements and savepoints wait.
 */
export class Savepoints {
  /** How many nested transactions have been requested and have not ended. */
  open = 0;
  private readonly root: Level = { owner: this, mutex: new Semaphore(1) };
  private waiting = 0;
  private sent = 0;
  private answered = 0;

  constructor(
    private readonly runner: QueryRunner,
    private readonly connection: () => GuardedConnection,
  ) {}

  /** Runs a statement once the only open savepoints are those around the calling code. */
  statement<T>(send: () => Promise<T>): Promise<T> {
    return this.exclusively(() => {
      this.sent++;
      return send().finally(() => this.answered++);
    });
  }

  /** Runs `work` in a savepoint, which is undone if it rejects. */
  async nest<T>(work: () => Promise<T>): Promise<T> {
    this.open++;
    try {
      return await this.exclusively((level) => this.inSavepoint(level, work));
    } finally {
      this.open--;
    }
  }

  /** Throws if the calling code is left over from a nested transaction that was rolled back. */
  checkNotUndone(): void {
    this.current();
  }

  // This avoids `manager.transaction`, which rolls back the enclosing level when a SAVEPOINT fails.
  private async inSavepoint<T>(level: Level, work: () => Promise<T>): Promise<T> {
    const { runner } = this;
    const depth = depthOf(runner);
    const watch = this.watchForStall();
    try {
      await runner.startTransaction();
      const result = await work();
      await this.exclusively(() => runner.commitTransaction().then(() => (level.isEnded = true)));
      return result;
    } catch (error) {
      await this.exclusively(async () => {
        if (depthOf(runner) > depth) await runner.rollbackTransaction();
        level.undoneBy = { error };
      }).catch(() => this.connection().fail(error));
      throw error;
    } finally {
      clearInterval(watch);
    }
  }

  private async exclusively<T>(work: (level: Level) => Promise<T>): Promise<T> {
    for (;;) {
      const parent = this.current();
      let hasMutex = false;
      this.waiting++;
      const done = await parent.mutex
        .run(async () => {
          hasMutex = true;
          this.waiting--;
          // The savepoint has ended meanwhile, so the mutex of the level above must be taken.
          if (this.current() !== parent) return undefined;
          const level: Level = { owner: this, parent, mutex: new Semaphore(1) };
          try {
            return { result: await levels.run(level, work, level) };
          } finally {
            level.isEnded = true;
          }
        }, this.connection().failed)
        .finally(() => hasMutex || this.waiting--);
      if (done) return done.result;
    }
  }

  /** The innermost open level of the calling code. Throws if one of its levels was rolled back. */
  private current(): Level {
    let open: Level | undefined;
    for (let level = levels.getStore(); level?.owner === this; level = level.parent) {
      if (level.undoneBy) {
        const message = 'the nested transaction that this code is part of has been rolled back';
        throw new Error(message, { cause: level.undoneBy.error });
      }
      if (!level.isEnded) open ??= level;
    }
    return open ?? this.root;
  }

  /** Fails the run on a deadlock: a savepoint that awaits a statement which waits for the savepoint. */
  private watchForStall(): NodeJS.Timeout {
    let seen = -1;
    return setInterval(() => {
      if (this.waiting > 0 && this.sent === seen) {
        this.connection().fail(
          new Error(
            `a nested transaction has sent nothing for ${STALL_CHECK_MS} ms while other statements ` +
              'of the run waited for its end. It must not await work that was begun outside it',
          ),
        );
      }
      seen = this.sent === this.answered ? this.sent : -1;
    }, STALL_CHECK_MS).unref();
  }
}
