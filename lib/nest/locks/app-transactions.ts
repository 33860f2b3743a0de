import type { OnModuleInit } from '@nestjs/common';
import type { DataSource } from 'typeorm';
import type { OpenTransaction } from '../../locks/transaction-locks.js';
import { currentManager, listenToTransaction } from '../../runtime/current-run.js';
import { hostedManager, type TransactionHost } from '../../store/typeorm-internals/nestjs-cls.js';
import { ambientManager } from '../../store/typeorm-internals/typeorm-transactional.js';
import { findTransactionHosts, type ProviderFinder } from '../common/provider-finder.js';
import { transactionOf } from './runner-transaction.js';

/** Finds the transactions that a lock's caller is inside: a run's, and those of `@Transactional()`. */
export class AppTransactions implements OnModuleInit {
  private dataSources?: DataSource[];

  private constructor(
    private readonly finder: ProviderFinder,
    private readonly hosts: readonly TransactionHost[],
  ) {}

  static async create(this: void, finder: ProviderFinder): Promise<AppTransactions> {
    const found = (await findTransactionHosts(finder)) as TransactionHost[];
    // An app's own class may have the same name.
    const hosts = found.filter((host) => typeof host.isTransactionActive === 'function');
    return new AppTransactions(finder, hosts);
  }

  /** Caches the DataSources. Before this hook, Nest may still be creating some. */
  onModuleInit(): void {
    this.dataSources = this.findDataSources();
  }

  /** Returns each open transaction once, even if a library has joined it. A run's comes first. */
  current(): OpenTransaction[] {
    const managers = [
      ...(this.dataSources ?? this.findDataSources()).map((source) => ambientManager(source)),
      ...this.hosts.map((host) => hostedManager([host])),
    ];
    const found = [runTransaction(), ...managers.map(transactionOf)];
    const open = found.filter((transaction) => transaction !== undefined);
    return open.filter((each) => each === open.find(({ runner }) => runner === each.runner));
  }

  private findDataSources(): DataSource[] {
    const wrappers = this.finder.where(({ instance }) => isDataSource(instance));
    return wrappers.map(({ instance }) => instance as DataSource);
  }
}

/** Reads only prototypes: a provider may be a proxy, whose properties throw outside a request. */
function isDataSource(instance: unknown): boolean {
  if (typeof instance !== 'object' || instance === null) return false;
  const prototype = Object.getPrototypeOf(instance) as object | null;
  return prototype?.constructor?.name === 'DataSource' || isDataSource(prototype);
}

/**
 * Returns the transaction of the caller's run. The worker checks the locks before the commit, and
 * waits for their release. But it reports the end only when the handler has returned, so the query
 * runner is watched too: a handler that hangs must not keep its locks after the rollback.
 */
function runTransaction(): OpenTransaction | undefined {
  const transaction = transactionOf(currentManager());
  if (transaction === undefined) return undefined;
  return {
    ...transaction,
    watch(watcher): void {
      let ending: Promise<void> | undefined;
      const end = (isCommitted: boolean): Promise<void> =>
        (ending ??= watcher.afterEnd(isCommitted));
      listenToTransaction({
        beforeCommit: () => watcher.beforeCommit(),
        afterEnd: () => end(false),
      });
      transaction.watch({
        beforeCommit: () => {},
        // Not awaited: a run on SQLite still has the only connection, which `end` may need.
        afterEnd: async (isCommitted) => void end(isCommitted),
      });
    },
  };
}
