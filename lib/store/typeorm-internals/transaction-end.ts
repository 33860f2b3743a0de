import type { EntitySubscriberInterface, QueryRunner } from 'typeorm';
import { dataSourceOf } from './handles.js';

const RELEASE_POLL_MS = 100;

/** Hears how an app's transaction ends. TypeORM's commit or rollback awaits `afterEnd`. */
export interface EndWatcher {
  beforeCommit?(): void;
  afterEnd(isCommitted: boolean): Promise<void>;
}

/** Reports to `watcher` through a TypeORM subscriber, which is removed when the transaction ends. */
export function watchTransaction(runner: QueryRunner, watcher: EndWatcher): void {
  const dataSource = dataSourceOf(runner);
  // The array is replaced and not edited, because TypeORM may be iterating over it.
  const setSubscribers = (subscribers: unknown[]): void =>
    void Object.assign(dataSource, { subscribers });
  const end = (isCommitted: boolean): Promise<void> => {
    clearInterval(poll);
    setSubscribers(dataSource.subscribers.filter((other) => other !== subscriber));
    return watcher.afterEnd(isCommitted);
  };
  // TypeORM also reports the end of a savepoint, after which the transaction is still active.
  const hasEnded = (other: QueryRunner): boolean => other === runner && !runner.isTransactionActive;
  const subscriber: EntitySubscriberInterface = {
    beforeTransactionCommit({ queryRunner }) {
      if (queryRunner === runner) watcher.beforeCommit?.();
    },
    afterTransactionCommit: ({ queryRunner }) => (hasEnded(queryRunner) ? end(true) : undefined),
    afterTransactionRollback: ({ queryRunner }) => (hasEnded(queryRunner) ? end(false) : undefined),
  };
  // It goes first, so that an app's subscriber that throws cannot hide the end of the transaction.
  setSubscribers([subscriber, ...dataSource.subscribers]);
  // If the connection breaks, TypeORM calls no subscriber and only releases the runner.
  const poll = setInterval(() => {
    if (runner.isReleased) void end(false);
  }, RELEASE_POLL_MS).unref();
}
