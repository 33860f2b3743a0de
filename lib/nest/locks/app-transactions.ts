import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import type { DataSource, EntityManager } from 'typeorm';
import type { OpenTransaction } from '../../locks/transaction-locks.js';
import { currentManager, listenToTransaction } from '../../runtime/current-run.js';
import { hostedManager, type TransactionHost } from '../../store/typeorm-internals/nestjs-cls.js';
import { ambientManager } from '../../store/typeorm-internals/typeorm-transactional.js';
import { ProviderFinder } from '../common/provider-finder.js';
import { transactionOf } from './runner-transaction.js';

/** Returns the manager of the transaction that a library has open for the caller, if any. */
type ManagerSource = () => EntityManager | undefined;

/** Finds the transactions that a lock's caller is inside: a run's, and those of `@Transactional()`. */
@Injectable()
export class AppTransactions implements OnModuleInit {
  private sources?: ManagerSource[];

  constructor(@Inject(ProviderFinder) private readonly finder: ProviderFinder) {}

  /** Caches the sources. Before this hook, Nest may still be creating some. */
  onModuleInit(): void {
    this.sources = this.findSources();
  }

  /** Returns each open transaction once, even if a library has joined it. A run's comes first. */
  current(): OpenTransaction[] {
    const managers = (this.sources ?? this.findSources()).map((source) => source());
    const found = [runTransaction(), ...managers.map(transactionOf)];
    const open = found.filter((transaction) => transaction !== undefined);
    return open.filter((each) => each === open.find(({ runner }) => runner === each.runner));
  }

  /** Goes by class name, as the libraries are optional, and by instance, as a factory may have made it. */
  private findSources(): ManagerSource[] {
    const instances = new Set<unknown>(this.finder.where(() => true).map((it) => it.instance));
    return [...instances].flatMap((instance): ManagerSource[] => {
      if (isA(instance, 'DataSource')) return [() => ambientManager(instance as DataSource)];
      if (!isA(instance, 'TransactionHost')) return [];
      const host = instance as TransactionHost;
      // Until Nest has constructed a provider, its instance is an empty object with the right prototype.
      const isReady = Object.keys(host).length > 0 && 'isTransactionActive' in host;
      return isReady ? [() => hostedManager([host])] : [];
    });
  }
}

/** Reads only prototypes: a provider may be a proxy, whose properties throw outside a request. */
function isA(instance: unknown, className: string): boolean {
  if (typeof instance !== 'object' || instance === null) return false;
  const prototype = Object.getPrototypeOf(instance) as object | null;
  return prototype?.constructor?.name === className || isA(prototype, className);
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
