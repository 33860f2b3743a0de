import type { DataSource, EntityManager } from 'typeorm';
import type { Store } from '../store.js';
import type { Integration } from '../typeorm-internals/integration.js';
import { OpenRun } from '../typeorm-internals/open-run.js';
import { type Opening, whileOpening } from '../typeorm-internals/opening.js';
import { checkManager, joinTransaction } from './joined-connection.js';
import type { PoolShare } from './pool-share.js';

/** A run's connection broke, which ended its transaction. `cause` is the error that failed the run. */
export class BrokenTransactionError extends Error {
  constructor(cause: unknown) {
    super("the connection of the run's transaction broke", { cause });
  }
}

/** The transactions of `transactional` runs, on the app's own pool. */
export class RunTransactions {
  constructor(
    private readonly dataSource: DataSource,
    private readonly store: Store,
    /** The caller of `run` must have been admitted to it. */
    readonly pool: PoolShare,
    private readonly idleTimeoutMs: number,
    private readonly integration: Integration,
  ) {}

  /** Rejects if `run` cannot work with the app's version of TypeORM or of its transaction library. */
  check(): Promise<void> {
    return this.integration.check();
  }

  /**
   * Runs `work` and then `complete` in one transaction, which commits only if both resolve. All that
   * `work` does through the DataSource joins it. `giveUp` ends the transaction at once, but `work` is
   * still awaited. Rejects with a `BrokenTransactionError` if the connection is at fault.
   */
  async run(
    work: (manager: EntityManager, giveUp: () => void) => Promise<void>,
    complete: (store: Store) => Promise<void>,
  ): Promise<void> {
    await this.check();
    const { dataSource, integration } = this;
    const { driver } = this.store.dialect;
    const hooks = driver.runs;
    const opening: Opening = { hasTransaction: false, isBroken: false };
    let run: OpenRun | undefined;
    let failure: { error: unknown } | undefined = {
      error: new Error('openTransaction must call the work that it is given, and await it'),
    };
    const inside = async (manager: EntityManager): Promise<void> => {
      opening.hasTransaction = true;
      try {
        const store = joinTransaction(this.store, checkManager(manager, dataSource));
        if (!store) throw new Error('openTransaction gave a manager that is in no transaction');
        const open = (run = new OpenRun(dataSource, manager, driver));
        await open.connection.guard();
        await hooks.beforeHandler?.(open.connection, store);
        await open.perform((giveUp) => integration.share(open, () => work(manager, giveUp)));
        // The completion locks the task's row, and a node that freezes must not keep that lock.
        const idleLimit = hooks.limitIdleTime?.(this.idleTimeoutMs);
        if (idleLimit) await store.connection.query(idleLimit);
        await complete(store);
        failure = undefined;
      } catch (error) {
        failure = { error };
        await run?.connection.rollBack(error);
        throw error;
      }
    };
    const transact = (): Promise<void> => whileOpening(opening, () => integration.open(inside));
    try {
      await (hooks.isolate?.(dataSource, transact) ?? transact());
      if (failure) throw failure.error;
    } catch (error) {
      run?.end({ error });
      await run?.returned;
      const isBroken = opening.isBroken || run?.connection.isBroken;
      throw isBroken ? new BrokenTransactionError(error) : error;
    }
    run?.end();
    integration.recordCommit();
  }
}
