import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import { type Connection, isBrokenLink } from './connection/connection.js';
import { checkManager, joinTransaction } from './connection/joined-connection.js';
import { limitSilence } from './connection/pooled-connection.js';
import { poolSizeOf } from './connection/private-pool.js';
import { RunLink } from './connection/run-link.js';
import { Semaphore } from './connection/semaphore.js';
import { type Family, familyOf } from './connection/server.js';
import { apartFromApp } from './connection/sqlite-run.js';
import { takeWriteLock } from './dialects/sqlite.js';
import { type Store, through } from './store.js';

/** Opens a transaction, calls `work` in it, and commits if that resolves. */
export type OpenTransaction = (work: (manager: EntityManager) => Promise<void>) => Promise<unknown>;

/** A run's connection ended, and its transaction with it. `cause` is what the run failed with. */
export class BrokenTransactionError extends Error {
  constructor(cause: unknown) {
    super("the connection of the run's transaction broke", { cause });
  }
}

/** The transactions of `transactional` runs, on the app's own pool. */
export class RunTransactions {
  /** Each `run` needs one of these. */
  readonly turns: Semaphore;
  private readonly family: Family;
  private readonly open: OpenTransaction;

  constructor(
    private readonly dataSource: DataSource,
    private readonly store: Store,
    private readonly silenceMs: number,
    open?: OpenTransaction,
  ) {
    this.family = familyOf(dataSource);
    // One connection stays free, or runs that also query outside their transaction would deadlock.
    this.turns = new Semaphore(
      this.family === 'sqlite' ? 1 : Math.max(1, poolSizeOf(dataSource) - 1),
    );
    this.open =
      open ??
      ((work) =>
        this.family === 'sqlite'
          ? dataSource.transaction(work)
          : dataSource.transaction('READ COMMITTED', work));
  }

  /**
   * Runs `work` and then `settle` in one transaction, which commits only if both resolve. `work` gets
   * a way to end the transaction at once, which does nothing on SQLite's shared connection. Rejects
   * with a `BrokenTransactionError` where the connection is at fault, and not `work`.
   */
  async run(
    work: (manager: EntityManager, giveUp: () => void) => Promise<void>,
    settle: (store: Store) => Promise<void>,
  ): Promise<void> {
    let failure: { error: unknown } | undefined = {
      error: new Error('openTransaction must call the work that it is given, and await it'),
    };
    const isSqlite = this.family === 'sqlite';
    const transact = (): Promise<unknown> =>
      this.open(async (manager) => {
        let link: RunLink | undefined;
        try {
          const store = through(this.store, this.join(manager));
          link = await RunLink.take(manager.queryRunner as QueryRunner, this.family);
          if (isSqlite) await takeWriteLock(store);
          await work(manager, () => link?.sever());
          link.checkWhole();
          // From the settle on, the task's row is locked, and a frozen node must not keep it so.
          if (!isSqlite) await store.connection.query(limitSilence(this.family, this.silenceMs));
          await settle(store);
          failure = undefined;
        } catch (error) {
          failure = { error };
          await link?.rollBack(error);
          throw error;
        }
      });
    try {
      await (isSqlite ? apartFromApp(this.dataSource, transact) : transact());
      if (failure) throw failure.error;
    } catch (error) {
      throw isBrokenLink(error) ? new BrokenTransactionError(error) : error;
    }
  }

  private join(manager: EntityManager): Connection {
    const connection = joinTransaction(checkManager(manager, this.dataSource));
    if (!connection) throw new Error('openTransaction gave a manager that is in no transaction');
    return connection;
  }
}
