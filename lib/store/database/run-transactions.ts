import type { DataSource, EntityManager } from 'typeorm';
import { type Connection, errorCode } from '../connection.js';
import { checkManager, joinTransaction } from './joined-connection.js';
import { limitSilence } from '../shared/pooled-connection.js';
import { poolSizeOf } from '../shared/private-pool.js';
import { Semaphore } from '../../support/semaphore.js';
import { type Family, familyOf } from '../drivers/dialect-of.js';
import { takeWriteLock } from '../sqlite/dialect.js';
import { type Store, withConnection } from '../store.js';
import type { Integration } from '../typeorm-internals/integration.js';
import { OpenRun } from '../typeorm-internals/open-run.js';
import { during, type Opening } from '../typeorm-internals/opening.js';
import { isolateSqliteTransaction } from '../sqlite/isolate-transaction.js';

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

  constructor(
    private readonly dataSource: DataSource,
    private readonly store: Store,
    private readonly silenceMs: number,
    private readonly integration: Integration,
  ) {
    this.family = familyOf(dataSource);
    // One connection stays free, or runs that also query outside their transaction would deadlock.
    this.turns = new Semaphore(
      this.family === 'sqlite' ? 1 : Math.max(1, poolSizeOf(dataSource) - 1),
    );
  }

  /** Rejects if the app's TypeORM or transaction library is one that `run` cannot work with. */
  check(): Promise<void> {
    return this.integration.check();
  }

  /**
   * Runs `work` and then `settle` in one transaction, which commits only if both resolve. All that
   * `work` does through the DataSource is in it. `work` gets a way to end the transaction at once,
   * and is still waited for. Rejects with a `BrokenTransactionError` where the connection is at fault.
   */
  async run(
    work: (manager: EntityManager, giveUp: () => void) => Promise<void>,
    settle: (store: Store) => Promise<void>,
  ): Promise<void> {
    await this.check();
    const { dataSource, integration } = this;
    const isSqlite = this.family === 'sqlite';
    const opening: Opening = { isOver: false, isBroken: false };
    let run: OpenRun | undefined;
    let failure: { error: unknown } | undefined = {
      error: new Error('openTransaction must call the work that it is given, and await it'),
    };
    const inside = async (manager: EntityManager): Promise<void> => {
      opening.isOver = true;
      try {
        const store = withConnection(this.store, this.join(manager));
        const open = (run = new OpenRun(dataSource, manager));
        await open.link.take();
        if (isSqlite) {
          await takeWriteLock(store).catch((error: unknown) => {
            // Another process kept the write lock, which is no more the task's fault than an outage.
            opening.isBroken = errorCode(error) === 'SQLITE_BUSY';
            throw error;
          });
        }
        await open.perform((giveUp) => integration.share(open, () => work(manager, giveUp)));
        // From the settle on, the task's row is locked, and a frozen node must not keep it so.
        if (!isSqlite) await store.connection.query(limitSilence(this.family, this.silenceMs));
        await settle(store);
        failure = undefined;
      } catch (error) {
        failure = { error };
        await run?.link.rollBack(error);
        throw error;
      }
    };
    const transact = (): Promise<void> => during(opening, () => integration.open(inside));
    try {
      await (isSqlite ? isolateSqliteTransaction(dataSource, transact) : transact());
      if (failure) throw failure.error;
    } catch (error) {
      run?.end({ error });
      await run?.returned;
      const isBroken = opening.isBroken || run?.link.isBroken;
      throw isBroken ? new BrokenTransactionError(error) : error;
    }
    run?.end();
    integration.committed();
  }

  private join(manager: EntityManager): Connection {
    const connection = joinTransaction(checkManager(manager, this.dataSource));
    if (!connection) throw new Error('openTransaction gave a manager that is in no transaction');
    return connection;
  }
}
