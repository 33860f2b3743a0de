import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import type { DataSource, EntityManager } from 'typeorm';
import { currentManager, listenToTransaction } from '../../runtime/current-run.js';
import type { OpenTransaction } from '../../locks/transactions.js';
import { hostedManager, type TransactionHost } from '../../store/typeorm-internals/nestjs-cls.js';
import { ambientManager } from '../../store/typeorm-internals/typeorm-transactional.js';
import { transactionOf } from './runner-transaction.js';

/** Gives the manager of the transaction that a library has open for the caller, if any. */
type AmbientManager = () => EntityManager | undefined;

/** Finds the transactions that a lock's caller is inside: a run's, and those of `@Transactional()`. */
@Injectable()
export class AppTransactions implements OnModuleInit {
  private ambient?: AmbientManager[];

  constructor(@Inject(ModulesContainer) private readonly modules: ModulesContainer) {}

  /** Until now providers were still being made, so each call has looked for them anew. */
  onModuleInit(): void {
    this.ambient = this.findAmbientManagers();
  }

  /** Outermost first. A library that has joined the run's transaction adds none. */
  open(): OpenTransaction[] {
    const ambient = this.ambient ?? this.findAmbientManagers();
    const found = [runTransaction(), ...ambient.map((manager) => transactionOf(manager()))];
    const open = found.filter((transaction) => transaction !== undefined);
    return open.filter((each) => each === open.find(({ key }) => key === each.key));
  }

  /** By class name, as an app need not have either library. */
  private findAmbientManagers(): AmbientManager[] {
    const instances = new Set<unknown>();
    for (const module of this.modules.values()) {
      for (const { instance } of module.providers.values()) instances.add(instance);
    }
    return [...instances].flatMap((instance): AmbientManager[] => {
      if (isA(instance, 'DataSource')) return [() => ambientManager(instance as DataSource)];
      if (!isA(instance, 'TransactionHost')) return [];
      const host = instance as TransactionHost;
      return [() => (isReady(host) ? hostedManager([host]) : undefined)];
    });
  }
}

/** Nest puts an empty object with the class's prototype in place of one that it has yet to construct. */
function isReady(host: TransactionHost): boolean {
  return Object.keys(host).length > 0 && typeof host.isTransactionActive === 'function';
}

/** Reads only prototypes: a provider may be a proxy, whose properties throw outside a request. */
function isA(instance: unknown, className: string): boolean {
  if (typeof instance !== 'object' || instance === null) return false;
  const prototype = Object.getPrototypeOf(instance) as object | null;
  return prototype?.constructor?.name === className || isA(prototype, className);
}

/** The engine reports an end only once the handler has returned, so the runner is watched too. */
function runTransaction(): OpenTransaction | undefined {
  const transaction = transactionOf(currentManager());
  return (
    transaction && {
      ...transaction,
      watch(watcher): void {
        let ending: Promise<void> | undefined;
        const end = (isCommitted: boolean): Promise<void> =>
          (ending ??= watcher.afterEnd(isCommitted));
        listenToTransaction({
          beforeCommit: () => watcher.beforeCommit(),
          afterEnd: () => end(false),
        });
        // Not awaited there, where a run on SQLite still has the connection that `end` may need.
        transaction.watch({
          beforeCommit: () => {},
          afterEnd: async (isCommitted) => void end(isCommitted),
        });
      },
    }
  );
}
